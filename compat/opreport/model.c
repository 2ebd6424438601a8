#include "compat/opreport/model.h"

#include <stdlib.h>

#include "compat/reading.h"
#include "libutil/error.h"
#include "libutil/order.h"
#include "report/query/calls.h"

typedef struct {
	Model *model;
	const ModelRequest *request;
	GHashTable *entries; /* for each Row without the keys of the classes */
} Builder;

/* The same rows, without and with the keys of the classes. */
typedef struct {
	Table *coarse;
	Table *fine;
} Tables;

Entry *entry_new_like(const Model *model, const Entry *like)
{
	Entry *entry = g_malloc0(sizeof(Entry) + model->classes->len * sizeof(SampleSums));

	entry->row = like->row;
	entry->application = like->application;
	entry->dependent = like->dependent;
	return entry;
}

void entry_add(const Model *model, Entry *sum, const Entry *more)
{
	for (size_t i = 0; i < model->classes->len; i++)
		sums_add(&sum->sums[i], &more->sums[i]);
}

void entry_free(Entry *entry)
{
	g_clear_pointer(&entry->details, g_ptr_array_unref);
	g_clear_pointer(&entry->callers, g_ptr_array_unref);
	g_clear_pointer(&entry->callees, g_ptr_array_unref);
	g_free(entry);
}

static GPtrArray *list_at(GPtrArray **list)
{
	if (!*list)
		*list = g_ptr_array_new_with_free_func((GDestroyNotify)entry_free);
	return *list;
}

static int compare_classes(const void *a, const void *b)
{
	const Class *first = a, *second = b;

	if (first->cpu != second->cpu)
		return ORDER(first->cpu, second->cpu);
	if (first->pid != second->pid)
		return ORDER(first->pid, second->pid);
	return first->tid != second->tid ? ORDER(first->tid, second->tid) : ORDER(first->event, second->event);
}

static Class class_of(const ModelRequest *request, const Row *row, size_t event)
{
	bool threads = !request->threads_as_entries;

	return (Class){ .event = (int)event,
			.cpu = request->separate & SEPARATE_CPU ? row->key.cpu : ALL,
			.pid = threads && request->pids ? row->key.pid : ALL,
			.tid = threads && request->tids ? row->key.tid : ALL };
}

static void find_classes(const Builder *builder, const Table *fine)
{
	GArray *classes = builder->model->classes;
	unsigned distinct = 0;

	for (size_t i = 0; i < fine->row_count; i++) {
		for (size_t event = 0; event < profile_event_count(fine->profile); event++) {
			Class class = class_of(builder->request, fine->rows[i], event);
			class.total = fine->rows[i]->self[event];
			if (class.total.samples &&
			    (builder->request->event == ALL || builder->request->event == class.event))
				g_array_append_val(classes, class);
		}
	}
	g_array_sort(classes, compare_classes);
	for (unsigned i = 0; i < classes->len; i++) {
		Class class = *model_class(builder->model, i);
		if (distinct && compare_classes(model_class(builder->model, distinct - 1), &class) == 0)
			sums_add(&model_class(builder->model, distinct - 1)->total, &class.total);
		else
			*model_class(builder->model, distinct++) = class;
	}
	g_array_set_size(classes, distinct);
}

/* sums: for each event, of a row with the keys of the classes. */
static void charge(const Builder *builder, Entry *entry, const Row *fine, const SampleSums *sums)
{
	const GArray *classes = builder->model->classes;

	for (size_t event = 0; event < profile_event_count(builder->model->profile); event++) {
		Class wanted = class_of(builder->request, fine, event);
		const Class *class = bsearch(&wanted, classes->data, classes->len, sizeof(Class), compare_classes);
		if (class)
			sums_add(&entry->sums[class - model_class(builder->model, 0)], &sums[event]);
	}
}

/* Adds it to the list if it is new. */
static Entry *entry_of(const Builder *builder, const Row *row, GPtrArray **list)
{
	Entry *entry = g_hash_table_lookup(builder->entries, row);
	const char *image = row->key.image->image.name;
	const char *application = row->key.program ? row->key.program : image;

	if (!entry) {
		entry = entry_new_like(builder->model, &(Entry){ .row = row,
								 .application = application,
								 .dependent = !g_str_equal(application, image) });
		g_hash_table_insert(builder->entries, (void *)row, entry);
		g_ptr_array_add(list_at(list), entry);
	}
	return entry;
}

static Table *keep_table(Model *model, const KeyList *keys, TableKind kind, GError **error)
{
	Table *table = table_build(model->profile, keys, kind, error);

	if (table)
		g_ptr_array_add(model->tables, table);
	return table;
}

static bool build_tables(const Builder *builder, bool by_address, Tables *tables, GError **error)
{
	const ModelRequest *request = builder->request;
	TableKind kind = request->calls ? TABLE_INCLUSIVE : TABLE_SELF;
	Key task = request->tids ? KEY_THREAD : KEY_PROCESS;
	KeyList keys = { 1, { KEY_IMAGE } };

	if (request->separate & SEPARATE_LIB)
		keys_add(&keys, KEY_APPLICATION);
	if (request->symbols)
		keys_add(&keys, KEY_SYMBOL);
	if (by_address)
		keys_add(&keys, KEY_ADDRESS);
	if (request->threads_as_entries)
		keys_add(&keys, task);
	tables->coarse = tables->fine = keep_table(builder->model, &keys, kind, error);
	if (request->separate & SEPARATE_CPU)
		keys_add(&keys, KEY_CPU);
	if (request->pids || request->tids)
		keys_add(&keys, task);
	if (tables->coarse && keys.count > tables->coarse->keys.count)
		tables->fine = keep_table(builder->model, &keys, kind, error);
	return tables->fine != NULL;
}

static Entry *holder_of(const Builder *builder, const Tables *tables, const Row *fine)
{
	const Row *row = table_find(tables->coarse, &fine->key);

	return row ? entry_of(builder, row, &builder->model->entries) : NULL;
}

static bool add_details(const Builder *builder, const Tables *symbols, GError **error)
{
	Tables tables;

	if (!build_tables(builder, true, &tables, error) || !table_sort(tables.fine, "address", false, error))
		return false;
	for (size_t i = 0; i < tables.fine->row_count; i++) {
		const Row *fine = tables.fine->rows[i];
		Entry *holder = holder_of(builder, symbols, fine);
		charge(builder, entry_of(builder, table_find(tables.coarse, &fine->key), &holder->details), fine,
		       fine->self);
	}
	return true;
}

static Entry *arc_to(const Builder *builder, GPtrArray **arcs, const Entry *other)
{
	for (unsigned i = 0; i < list_at(arcs)->len; i++)
		if (((Entry *)(*arcs)->pdata[i])->other_end == other)
			return (*arcs)->pdata[i];

	Entry *arc = entry_new_like(builder->model, other);
	arc->other_end = other;
	g_ptr_array_add(*arcs, arc);
	return arc;
}

static bool add_calls(const Builder *builder, const Tables *tables, GError **error)
{
	g_autoptr(CallGraph) graph = call_graph_build(tables->fine, error);

	for (size_t i = 0; graph && i < tables->fine->row_count; i++) {
		const GPtrArray *calls = call_graph_callees(graph, tables->fine->rows[i]);
		for (unsigned k = 0; k < calls->len; k++) {
			const Call *call = calls->pdata[k];
			Entry *caller = holder_of(builder, tables, call->caller),
			      *callee = holder_of(builder, tables, call->callee);
			if (caller && callee) {
				charge(builder, arc_to(builder, &caller->callees, callee), call->caller, call->sums);
				charge(builder, arc_to(builder, &callee->callers, caller), call->caller, call->sums);
			}
		}
	}
	return graph != NULL;
}

Model *model_build(Profile *profile, const ModelRequest *request, GError **error)
{
	g_autoptr(Model) model = g_new0(Model, 1);
	g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
	Builder builder = { model, request, entries };
	Tables tables;

	model->profile = profile;
	model->classes = g_array_new(FALSE, FALSE, sizeof(Class));
	model->tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
	list_at(&model->entries);
	if (!build_tables(&builder, false, &tables, error))
		return NULL;
	find_classes(&builder, tables.fine);
	if (!model->classes->len) {
		reading_fail_no_match(error);
		return NULL;
	}
	for (size_t i = 0; i < tables.fine->row_count; i++) {
		const Row *fine = tables.fine->rows[i];
		if (request->event == ALL || request->calls || fine->self[request->event].samples)
			charge(&builder, holder_of(&builder, &tables, fine), fine, fine->self);
	}
	if ((request->details && !add_details(&builder, &tables, error)) ||
	    (request->calls && !add_calls(&builder, &tables, error)))
		return NULL;
	return g_steal_pointer(&model);
}

void model_free(Model *model)
{
	if (!model)
		return;
	g_ptr_array_unref(model->entries);
	g_ptr_array_unref(model->tables);
	g_array_unref(model->classes);
	g_free(model);
}

bool model_axis(const Model *model, Axis *axis, GError **error)
{
	static const char *const advice[] = { "event:NAME", "cpu:N or --merge=cpu", "tgid:N or --merge=tgid",
					      "tid:N or --merge=tid" };
	const Class *first = model_class(model, 0);
	bool varies[AXIS_TID + 1] = { false };
	bool single_threaded = true, found = false;

	for (const Class *class = first; class < first + model->classes->len; class ++) {
		varies[AXIS_EVENT] |= class->event != first->event;
		varies[AXIS_CPU] |= class->cpu != first->cpu;
		varies[AXIS_PID] |= class->pid != first->pid;
		varies[AXIS_TID] |= class->tid != first->tid;
		single_threaded = single_threaded && class->pid == class->tid;
	}
	varies[AXIS_TID] = varies[AXIS_TID] && !single_threaded;
	*axis = AXIS_EVENT;
	for (Axis next = AXIS_EVENT; next <= AXIS_TID; next++) {
		if (varies[next] && found)
			return fail(error,
				    "the columns would differ in two ways; narrow the report with %s, or with %s",
				    advice[*axis], advice[next]);
		if (varies[next])
			*axis = next;
		found = found || varies[next];
	}
	return true;
}
