#include "report/export/diff_html.h"

#include "libutil/error.h"
#include "report/export/html/overview.h"
#include "report/export/html/page.h"
#include "report/export/html/stacks.h"
#include "report/export/html/values.h"
#include "report/export/output.h"

typedef struct {
	const Diff *diff;
	StackTree *tree;
	size_t event_count; /* the measures that are events */
	Side side;
	Profile *run;
} Walk;

static char *side_name(const Diff *diff, Side side)
{
	GString *name = g_string_new(NULL);

	for (guint i = 0; i < diff->runs[side]->len; i++)
		g_string_append_printf(name, "%s%s", i ? ", " : "", profile_name(diff->runs[side]->pdata[i]));
	return g_string_free(name, false);
}

/* The page has a column for each event after, and then one for each event before. */
static void add_sample(const ProfileSample *sample, void *data)
{
	Walk *walk = data;
	const char *label = profile_event(walk->run, sample->event)->label;

	for (size_t event = 0; event < walk->event_count; event++)
		if (g_str_equal(label, walk->diff->measures[event].name))
			page_tree_add(walk->tree, walk->run, sample,
				      walk->side == SIDE_AFTER ? event : walk->event_count + event);
}

static void add_verdicts(json_object *frames, const Walk *walk)
{
	for (size_t i = 0; i < json_object_array_length(frames); i++) {
		const TreeFrame *frame = ledger_at(stack_tree_frames(walk->tree), i)->data;
		if (!frame->function)
			continue;
		json_object *verdicts = json_set_array(json_object_array_get_idx(frames, i), "verdicts");
		for (size_t event = 0; event < walk->event_count; event++) {
			const DiffRow *row = diff_find_function(walk->diff, event, frame->function);
			json_object_array_add(verdicts, json_text(verdict_name(row ? row->verdict : VERDICT_NOISE)));
		}
	}
}

static bool add_stacks(json_object *document, const Diff *diff, size_t event_count, GError **error)
{
	g_autoptr(StackTree) tree = page_tree_new(TREE_IMAGES | TREE_BASE_NAMES, 2 * event_count);
	Walk walk = { .diff = diff, .tree = tree, .event_count = event_count };
	bool recorded = false;

	for (walk.side = SIDE_BEFORE; walk.side <= SIDE_AFTER; walk.side++) {
		for (guint i = 0; i < diff->runs[walk.side]->len; i++) {
			walk.run = diff->runs[walk.side]->pdata[i];
			recorded = recorded || profile_has_stacks(walk.run);
			if (!profile_walk(walk.run, add_sample, &walk, error))
				return false;
			overview_add_warnings(document, walk.run);
		}
	}
	add_verdicts(page_set_stacks(document, tree, 2 * event_count, recorded), &walk);
	return true;
}

static void set_change(json_object *object, const DiffRow *row)
{
	json_set_real(object, "before", row->before);
	json_set_real(object, "after", row->after);
	json_set_real(object, "low", row->low);
	json_set_real(object, "high", row->high);
	json_set_text(object, "verdict", verdict_name(row->verdict));
}

static void add_measure(json_object *measures, const DiffMeasure *measure)
{
	json_object *entry = page_append(measures);
	json_object *rows = json_set_array(entry, "rows");

	page_set_text(entry, "name", measure->name);
	json_set_bool(entry, "isTime", measure->is_time);
	json_set_bool(entry, "isRatio", measure->is_ratio);
	set_change(json_set_object(entry, "total"), &measure->total);
	for (const DiffRow *row = measure->rows; row < measure->rows + measure->row_count; row++) {
		const RowKey *key = &row->row->key;
		json_object *object = page_append(rows);

		page_set_text(object, "name", row->row->symbol_label);
		if (key->function->name)
			page_set_text(object, "full", key->function->name);
		page_set_text(object, "image", key->image->long_name);
		set_change(object, row);
	}
}

static json_object *new_document(const Diff *diff)
{
	g_autofree char *before = side_name(diff, SIDE_BEFORE);
	g_autofree char *after = side_name(diff, SIDE_AFTER);
	g_autofree char *title = g_strdup_printf("%s → %s", before, after);
	json_object *document = overview_new(title, profile_is_simulated(diff->runs[SIDE_AFTER]->pdata[0]));
	json_object *comparison = json_set_object(document, "diff");
	json_object *measures = json_set_array(comparison, "measures");

	overview_add_fact(document, "Before", before);
	overview_add_fact(document, "After", after);
	overview_add_fact(document, "Noise",
			  diff->uses_spread ? "sampling error and the spread between runs"
					    : "sampling error only: repeated runs would show the spread between runs");
	json_set_bool(comparison, "inclusive", ((const Table *)diff->tables->pdata[0])->inclusive);
	json_set_uint(comparison, "runsBefore", diff->runs[SIDE_BEFORE]->len);
	json_set_uint(comparison, "runsAfter", diff->runs[SIDE_AFTER]->len);
	for (size_t i = 0; i < diff->measure_count; i++)
		add_measure(measures, &diff->measures[i]);
	return document;
}

bool export_diff_html(const Diff *diff, const char *path, GError **error)
{
	if (diff->keys.count != 2 || !keys_have(&diff->keys, KEY_IMAGE) || !keys_have(&diff->keys, KEY_SYMBOL))
		return fail_usage(error, "a flame graph compares functions, so --format html needs --by image,symbol");

	g_autoptr(json_object) document = new_document(diff);
	g_auto(Output) output = { 0 };
	size_t events = 0;
	for (; events < diff->measure_count && !diff->measures[events].is_ratio; events++)
		overview_add_event(document, diff->measures[events].name,
				   &(SessionEvent){ .is_time = diff->measures[events].is_time });
	if (!add_stacks(document, diff, events, error) || !output_open(&output, path, error))
		return false;
	page_write(document, output.stream);
	return output_commit(&output, error);
}
