#include "session/format/arcs.h"

#include "session/format/block.h"
#include "session/format/layout.h"

enum {
	COLUMN_SITE_IMAGE,
	COLUMN_SITE_OFFSET,
	COLUMN_TARGET_IMAGE,
	COLUMN_TARGET_OFFSET,
	COLUMN_KIND,
	COLUMN_THREAD,
	COLUMN_EVENT,
	COLUMN_TIMES,
	COLUMN_COST,
	COLUMN_COUNT,
};

static int compare_arcs(const void *a, const void *b)
{
	const CallArc *x = a, *y = b;
	const uint64_t fields[][2] = {
		{ x->site_image, y->site_image },
		{ x->site_offset, y->site_offset },
		{ x->target_image, y->target_image },
		{ x->target_offset, y->target_offset },
		{ x->kind, y->kind },
		{ x->thread, y->thread },
		{ x->event, y->event },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (fields[i][0] != fields[i][1])
			return fields[i][0] < fields[i][1] ? -1 : 1;
	return 0;
}

static void add_up(GArray *arcs)
{
	CallArc *all = (CallArc *)arcs->data;
	guint kept = 0;

	g_array_sort(arcs, compare_arcs);
	for (guint i = 0; i < arcs->len; i++) {
		if (kept && compare_arcs(&all[kept - 1], &all[i]) == 0) {
			all[kept - 1].count += all[i].count;
			all[kept - 1].cost += all[i].cost;
		} else {
			all[kept++] = all[i];
		}
	}
	g_array_set_size(arcs, kept);
}

static void put_arc(Column *columns, const CallArc *arc, const CallArc *last)
{
	column_put(&columns[COLUMN_SITE_IMAGE], arc->site_image);
	column_put(&columns[COLUMN_SITE_OFFSET], zigzag(arc->site_offset - last->site_offset));
	column_put(&columns[COLUMN_TARGET_IMAGE], arc->target_image);
	column_put(&columns[COLUMN_TARGET_OFFSET], zigzag(arc->target_offset - last->target_offset));
	column_put(&columns[COLUMN_KIND], arc->kind);
	column_put(&columns[COLUMN_THREAD], arc->thread);
	column_put(&columns[COLUMN_EVENT], arc->event);
	column_put(&columns[COLUMN_TIMES], zigzag(arc->count - last->count));
	column_put(&columns[COLUMN_COST], arc->cost);
}

void arcs_write(GArray *arcs, ColumnPacking packing, GByteArray *out)
{
	g_auto(ColumnWriter) writer = { 0 };

	add_up(arcs);
	for (guint first = 0; first < arcs->len; first += MAX_BLOCK_ROWS) {
		const CallArc *block = &g_array_index(arcs, CallArc, first);
		guint count = MIN(arcs->len - first, MAX_BLOCK_ROWS);
		for (guint i = 0; i < count; i++)
			put_arc(writer.column, &block[i], i ? &block[i - 1] : &(CallArc){ 0 });

		size_t start = block_begin(out, BLOCK_ARCS);
		bytes_append_varint(out, count);
		columns_write(&writer, COLUMN_COUNT, packing, out);
		block_finish(out, start);
	}
}

bool arcs_read(GArray *arcs, Cursor payload)
{
	g_auto(ColumnReader) reader = { 0 };
	Cursor *columns = reader.column;
	uint64_t count = cursor_varint(&payload);
	CallArc arc = { 0 };

	if (count > MAX_BLOCK_ROWS || !columns_read(&reader, &payload))
		return false;
	while (count--) {
		uint64_t kind = column_get(&columns[COLUMN_KIND]);
		arc.site_image = (uint32_t)column_get(&columns[COLUMN_SITE_IMAGE]);
		arc.site_offset += unzigzag(column_get(&columns[COLUMN_SITE_OFFSET]));
		arc.target_image = (uint32_t)column_get(&columns[COLUMN_TARGET_IMAGE]);
		arc.target_offset += unzigzag(column_get(&columns[COLUMN_TARGET_OFFSET]));
		arc.thread = (uint32_t)column_get(&columns[COLUMN_THREAD]);
		arc.event = (uint32_t)column_get(&columns[COLUMN_EVENT]);
		arc.count += unzigzag(column_get(&columns[COLUMN_TIMES]));
		arc.cost = column_get(&columns[COLUMN_COST]);
		if (kind <= ARC_CONDITIONAL_JUMP) {
			arc.kind = (ArcKind)kind;
			g_array_append_val(arcs, arc);
		}
	}
	return !columns_failed(&reader);
}
