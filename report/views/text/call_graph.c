/* oprofile's call graph: a block for each function, with its callers above it and its callees below. */
#include <inttypes.h>

#include "report/views/text/columns.h"
#include "report/views/text/text.h"

typedef struct {
	const Row *row;
	const SampleSums *sums;
	uint64_t calls;
	const char *suffix;
} Entry;

static void add_entry(Sheet *sheet, const View *view, const char *indent, const Entry *entry, const SampleSums *totals)
{
	sheet_add_row(sheet, indent);
	cells_add_address(sheet, &view->style, entry->row);
	for (size_t i = 0; i < profile_event_count(view->profile); i++)
		cells_add_share(sheet, profile_event(view->profile, i), &entry->sums[i], &totals[i]);
	cells_add_ratios(sheet, view->profile, entry->sums);
	if (profile_is_simulated(view->profile))
		sheet_cell(sheet, TINT_NONE, "%" PRIu64, entry->calls);
	cells_add_names(sheet, view->profile, &view->style, entry->row, "", entry->suffix);
}

static void add_neighbours(Sheet *sheet, const View *view, const GArray *entries)
{
	size_t events = profile_event_count(view->profile);
	g_autofree SampleSums *sum = g_new0(SampleSums, events);
	const SampleSums *totals = view->style.global_percent ? view->table->inclusive_totals : sum;

	for (unsigned i = 0; i < entries->len; i++)
		for (size_t event = 0; event < events; event++)
			sums_add(&sum[event], &g_array_index(entries, Entry, i).sums[event]);
	for (unsigned i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);
		if (*entry->suffix || view_passes(view, entry->sums, totals))
			add_entry(sheet, view, "  ", entry, totals);
	}
}

static void add_block(Sheet *sheet, const View *view, const Row *row)
{
	const GPtrArray *callers = call_graph_callers(view->call_graph, row);
	const GPtrArray *callees = call_graph_callees(view->call_graph, row);
	g_autoptr(GArray) above = g_array_new(FALSE, FALSE, sizeof(Entry));
	g_autoptr(GArray) below = g_array_new(FALSE, FALSE, sizeof(Entry));
	unsigned heavier = 0;

	for (unsigned i = callers->len; i-- > 0;) {
		const Call *call = callers->pdata[i];
		g_array_append_val(above, ((Entry){ call->caller, call->sums, call->calls, "" }));
	}
	for (unsigned i = 0; i < callees->len; i++) {
		const Call *call = callees->pdata[i];
		g_array_append_val(below, ((Entry){ call->callee, call->sums, call->calls, "" }));
		heavier += table_weight(view->table, call->sums) > table_weight(view->table, row->self);
	}
	g_array_insert_val(below, heavier, ((Entry){ row, row->self, row->calls, " [self]" }));
	add_neighbours(sheet, view, above);
	add_entry(sheet, view, "", &(Entry){ row, row->self, row->calls, "" }, view->table->totals);
	add_neighbours(sheet, view, below);
	sheet_add_rule(sheet);
}

void text_print_call_graph(const View *view, FILE *out)
{
	g_autoptr(Sheet) sheet = columns_new_sheet(view);

	columns_add_address(sheet, &view->style);
	for (size_t i = 0; i < profile_event_count(view->profile); i++) {
		g_autofree char *title = columns_event_title(profile_event(view->profile, i));
		columns_add_share(sheet, profile_event(view->profile, i), title, NULL);
	}
	columns_add_ratios(sheet, view->profile);
	if (profile_is_simulated(view->profile))
		sheet_add_column(sheet, (Column){ "", "calls", 9, 24, false });
	columns_add_names(sheet, &view->style);
	if (!view->style.no_header)
		sheet_add_titles(sheet, "");
	sheet_add_rule(sheet);
	for (unsigned i = 0; i < view->shown->len; i++)
		add_block(sheet, view, view->shown->pdata[i]);
	sheet_print(sheet, out);
}
