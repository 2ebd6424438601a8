#include "session/format/frames.h"

#include "session/format/block.h"
#include "session/format/layout.h"

/* A site is an image and an offset. Few sites make many frames, so each is spelled out once in a block. */
enum {
	COLUMN_CALLER,
	COLUMN_SITE,
	COLUMN_NEW_IMAGE,
	COLUMN_NEW_OFFSET,
	COLUMN_COUNT,
};

typedef struct {
	ColumnWriter columns;
	GHashTable *sites; /* a StackFrame to its site's number, from 1 */
	uint64_t last_offset;
} FrameEncoder;

void frame_list_clear(FrameList *list)
{
	g_free(list->frames);
	*list = (FrameList){ 0 };
}

static guint hash_site(const void *key)
{
	const StackFrame *frame = key;

	return (guint)frame->offset * 31 + frame->image;
}

static gboolean same_site(const void *a, const void *b)
{
	const StackFrame *first = a, *second = b;

	return first->offset == second->offset && first->image == second->image;
}

/* Most frames follow their caller directly, which is code 0. */
static uint64_t caller_code(uint32_t id, uint32_t caller)
{
	if (caller < STACK_FIRST_FRAME)
		return caller;
	return caller == id - 1 ? 0 : id - caller + 1;
}

static uint32_t caller_of_code(uint32_t id, uint64_t code)
{
	if (code == STACK_COMPLETE || code == STACK_CUT)
		return (uint32_t)code;

	uint64_t distance = code ? code - 1 : 1;
	return distance <= id - STACK_FIRST_FRAME ? id - (uint32_t)distance : STACK_CUT;
}

static void put_frame(FrameEncoder *encoder, uint32_t id, StackFrame *frame)
{
	Column *columns = encoder->columns.column;
	guint site = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->sites, frame));

	column_put(&columns[COLUMN_CALLER], caller_code(id, frame->caller));
	column_put(&columns[COLUMN_SITE], site);
	if (site)
		return;
	g_hash_table_insert(encoder->sites, frame, GUINT_TO_POINTER(g_hash_table_size(encoder->sites) + 1));
	column_put(&columns[COLUMN_NEW_IMAGE], frame->image);
	column_put(&columns[COLUMN_NEW_OFFSET], zigzag(frame->offset - encoder->last_offset));
	encoder->last_offset = frame->offset;
}

/* Returns the id after the block's last. */
static uint32_t write_block(FrameEncoder *encoder, const FrameList *list, uint32_t first, ColumnPacking packing,
			    GByteArray *out)
{
	uint32_t id = first;

	g_hash_table_remove_all(encoder->sites);
	encoder->last_offset = 0;
	for (; id - first < MAX_BLOCK_ROWS && frame_list_has(list, id); id++)
		put_frame(encoder, id, &list->frames[id]);

	size_t start = block_begin(out, BLOCK_FRAMES);
	bytes_append_varint(out, first);
	bytes_append_varint(out, id - first);
	columns_write(&encoder->columns, COLUMN_COUNT, packing, out);
	block_finish(out, start);
	return id;
}

void frames_write(const FrameList *list, uint32_t first, ColumnPacking packing, GByteArray *out)
{
	FrameEncoder encoder = { .sites = g_hash_table_new(hash_site, same_site) };

	for (uint32_t id = first; id < list->limit;)
		id = frame_list_has(list, id) ? write_block(&encoder, list, id, packing, out) : id + 1;
	g_hash_table_unref(encoder.sites);
	column_writer_clear(&encoder.columns);
}

static uint32_t read_range(Cursor *payload, uint32_t *first)
{
	uint64_t start = cursor_varint(payload);
	uint64_t count = cursor_varint(payload);

	if (payload->failed || start < STACK_FIRST_FRAME || count > MAX_BLOCK_ROWS || start > MAX_STACKS - count)
		return 0;
	*first = (uint32_t)start;
	return (uint32_t)(start + count);
}

uint32_t frame_block_limit(Cursor payload)
{
	uint32_t first;

	return read_range(&payload, &first);
}

bool frames_read(FrameList *list, Cursor payload)
{
	g_auto(ColumnReader) reader = { 0 };
	uint32_t first = 0;
	uint32_t limit = read_range(&payload, &first);

	if (!limit || limit > list->limit || !columns_read(&reader, &payload))
		return false;

	g_autofree uint32_t *sites = g_new(uint32_t, limit - first); /* the first frame with each */
	uint32_t site_count = 0;
	uint64_t offset = 0;
	for (uint32_t id = first; id < limit; id++) {
		uint64_t site = column_get(&reader.column[COLUMN_SITE]);
		if (site > site_count)
			return false;
		if (site) {
			list->frames[id] = list->frames[sites[site - 1]];
		} else {
			offset += unzigzag(column_get(&reader.column[COLUMN_NEW_OFFSET]));
			list->frames[id].offset = offset;
			list->frames[id].image = (uint32_t)column_get(&reader.column[COLUMN_NEW_IMAGE]);
			sites[site_count++] = id;
		}
		list->frames[id].caller = caller_of_code(id, column_get(&reader.column[COLUMN_CALLER]));
	}
	return !columns_failed(&reader);
}
