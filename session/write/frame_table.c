#include "session/write/frame_table.h"

#include "session/format/layout.h"

#define FEWEST_SLOTS 256U

/* The slot that holds the frame's id, or the empty one where it would go. */
static inline uint32_t *find_slot(const FrameTable *table, StackFrame frame)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = (frame.offset * odd + ((uint64_t)frame.image << 32 | frame.caller)) * odd;

	for (uint32_t at = (uint32_t)(hash >> 36);; at++) {
		uint32_t *slot = &table->slots[at & table->slot_mask];
		const StackFrame *known = &table->list.frames[*slot];
		if (!*slot ||
		    (known->offset == frame.offset && known->caller == frame.caller && known->image == frame.image))
			return slot;
	}
}

/* Makes room for more frames, with the slots at most half full. */
static void grow(FrameTable *table)
{
	uint32_t slot_count = MAX(FEWEST_SLOTS, 2U << g_bit_storage(table->list.limit));

	table->capacity = slot_count / 2;
	table->list.frames = g_renew(StackFrame, table->list.frames, table->capacity);
	g_free(table->slots);
	table->slots = g_new0(uint32_t, slot_count);
	table->slot_mask = slot_count - 1;
	for (uint32_t id = STACK_FIRST_FRAME; id < table->list.limit; id++)
		if (frame_list_has(&table->list, id))
			*find_slot(table, table->list.frames[id]) = id;
}

void frame_table_init(FrameTable *table, FrameList list)
{
	*table = (FrameTable){ .list = list };
	grow(table);
}

void frame_table_clear(FrameTable *table)
{
	frame_list_clear(&table->list);
	g_clear_pointer(&table->slots, g_free);
}

uint32_t frame_table_id(FrameTable *table, StackFrame frame)
{
	if (G_UNLIKELY(frame.caller == STACK_NONE || frame.caller >= table->list.limit))
		frame.caller = STACK_CUT;

	uint32_t *slot = find_slot(table, frame);
	if (G_LIKELY(*slot))
		return *slot;
	if (table->list.limit == MAX_STACKS)
		return STACK_CUT;

	uint32_t id = *slot = table->list.limit++;
	table->list.frames[id] = frame;
	if (table->list.limit == table->capacity && table->list.limit < MAX_STACKS)
		grow(table);
	return id;
}
