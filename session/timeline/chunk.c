#include "session/timeline/chunk.h"

/* A second of a quiet program: it has few long repeats, and there is time to look for short ones. */
#define SMALL_CHUNK_BYTES ((size_t)128 << 10)

/* Everything but times and text shares a column: a program repeats whole sequences of events, and each repeat then
 * costs the compressor one match. */
enum {
	COLUMN_SHAPES,
	COLUMN_TICKS,
	COLUMN_TEXT,
	COLUMN_COUNT,
};

enum {
	TAG_COUNT_MASK = 0xf,
	TAG_HAS_TEXT = 1 << 4,
	TAG_KIND_SHIFT = 5,
	FLAG_FIRST = 1 << 0,
	CPU_LIMIT = 1 << 16,
};

void chunk_encoder_clear(ChunkEncoder *encoder)
{
	column_writer_clear(&encoder->columns);
}

void chunk_add(ChunkEncoder *encoder, const TimelineEvent *event)
{
	Column *shapes = &encoder->columns.column[COLUMN_SHAPES];
	uint64_t tick = event->time / TIMELINE_TICK_NS;
	unsigned count = TIMELINE_VALUE_COUNT;
	bool has_text = event->text && *event->text;

	if (encoder->count++ == 0)
		encoder->first_tick = encoder->last_tick = tick;
	tick = MAX(tick, encoder->last_tick);
	column_put(&encoder->columns.column[COLUMN_TICKS], tick - encoder->last_tick);
	encoder->last_tick = tick;

	while (count > 0 && event->values[count - 1] == 0)
		count--;
	column_put(shapes, (uint64_t)event->kind << TAG_KIND_SHIFT | (has_text ? TAG_HAS_TEXT : 0U) | count);
	column_put(shapes, (uint32_t)(event->cpu + 1));
	column_put(shapes, (uint32_t)event->tid);
	for (unsigned i = 0; i < count; i++)
		column_put(shapes, event->values[i]);
	if (has_text)
		column_put_bytes(&encoder->columns.column[COLUMN_TEXT], event->text, strlen(event->text) + 1);
}

size_t chunk_size(const ChunkEncoder *encoder)
{
	size_t size = 0;

	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		size += encoder->columns.column[i].size;
	return size;
}

void chunk_finish(ChunkEncoder *encoder, const ChunkHeader *header, GByteArray *out)
{
	size_t block = block_begin(out, BLOCK_TIMELINE_CHUNK);
	uint64_t from = header->from / TIMELINE_TICK_NS;

	bytes_append_varint(out, header->first ? FLAG_FIRST : 0);
	bytes_append_varint(out, header->features);
	bytes_append_varint(out, TIMELINE_TICK_NS);
	bytes_append_varint(out, from);
	bytes_append_varint(out, header->until / TIMELINE_TICK_NS - from);
	bytes_append_varint(out, encoder->count ? encoder->first_tick - from : 0);
	bytes_append_varint(out, encoder->count);
	columns_write(&encoder->columns, COLUMN_COUNT,
		      chunk_size(encoder) <= SMALL_CHUNK_BYTES ? PACK_THOROUGH : PACK_REPEATS, out);
	block_finish(out, block);
	encoder->count = 0;
}

static bool decode_shape(ColumnReader *columns, TimelineEvent *event)
{
	Cursor *shapes = &columns->column[COLUMN_SHAPES];
	uint64_t tag = column_get(shapes);
	uint64_t cpu = column_get(shapes);
	uint64_t tid = column_get(shapes);
	uint64_t kind = tag >> TAG_KIND_SHIFT;

	if (kind == 0 || kind > UINT32_MAX || cpu > CPU_LIMIT || tid > INT32_MAX)
		return false;
	event->kind = (uint32_t)kind;
	event->cpu = (int32_t)cpu - 1;
	event->tid = (int32_t)tid;
	for (unsigned i = 0; i < (tag & TAG_COUNT_MASK); i++) {
		uint64_t value = column_get(shapes);
		if (i < TIMELINE_VALUE_COUNT)
			event->values[i] = value;
	}
	if (tag & TAG_HAS_TEXT) {
		event->text = columns->column[COLUMN_TEXT].end ? cursor_string(&columns->column[COLUMN_TEXT]) : "";
		if (!*event->text)
			return false;
	}
	return !shapes->failed;
}

bool chunk_decode(ColumnReader *columns, Cursor payload, const ChunkVisitor *visitor)
{
	ChunkHeader header = { .first = cursor_varint(&payload) & FLAG_FIRST };
	header.features = cursor_varint(&payload);
	uint64_t tick_ns = cursor_varint(&payload);
	uint64_t from = cursor_varint(&payload);
	uint64_t length = cursor_varint(&payload);
	uint64_t tick = cursor_varint(&payload);
	uint64_t count = cursor_varint(&payload);

	if (payload.failed || tick_ns == 0 || from > INT64_MAX / tick_ns || length > INT64_MAX / tick_ns - from ||
	    tick > length || !columns_read(columns, &payload))
		return false;
	header.from = from * tick_ns;
	header.until = (from + length) * tick_ns;
	if (!visitor->chunk(visitor->data, &header))
		return true;

	for (uint64_t i = 0; i < count; i++) {
		uint64_t step = column_get(&columns->column[COLUMN_TICKS]);
		if (step > length - tick || columns->column[COLUMN_TICKS].failed)
			return false;
		tick += step;

		TimelineEvent event = { .time = (from + tick) * tick_ns };
		if (!decode_shape(columns, &event))
			return false;
		visitor->event(visitor->data, &event);
	}
	return true;
}
