#include "compat/opreport/xml.h"

#include <inttypes.h>
#include <string.h>

#include "libutil/order.h"
#include "libutil/text.h"
#include "symbols/resolver.h"

enum {
	MOST_BYTES = 1 << 20, /* of one function's code */
};

typedef enum {
	LEVEL_BINARY,
	LEVEL_PROCESS,
	LEVEL_THREAD,
	LEVEL_MODULE,
} Level;

typedef struct {
	const Model *model;
	const Layout *layout;
	bool by_thread;
	FILE *out;
	GPtrArray *symbols; /* by id: the entries of that function which have details, after the first that named it */
	GHashTable *ids;    /* for each function, one more than its id */
} Writer;

typedef struct {
	Entry **first;
	Entry **end;
} Range;

static void put_text(const Writer *writer, const char *name, const char *value)
{
	g_autofree char *printable = text_printable(value);
	g_autoptr(GString) legal = g_string_new(printable);

	/* XML has no way to spell these two. */
	g_string_replace(legal, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
	g_string_replace(legal, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);

	g_autofree char *escaped = g_markup_escape_text(legal->str, -1);
	fprintf(writer->out, " %s=\"%s\"", name, escaped);
}

static void put_list(const Writer *writer, const char *name, char **values)
{
	g_autofree char *joined = values ? g_strjoinv(",", values) : NULL;

	if (joined)
		put_text(writer, name, joined);
}

static void put_source(const Writer *writer, const Location *location)
{
	if (location->file) {
		put_text(writer, "file", location->file);
		fprintf(writer->out, " line=\"%u\"", location->line);
	}
}

static void write_options(const Writer *writer, const Reading *reading)
{
	fputs("<options", writer->out);
	put_text(writer, "session", profile_name(writer->model->profile));
	fprintf(writer->out, "%s%s%s", writer->layout->debug_info ? " debuginfo=\"true\"" : "",
		writer->layout->details ? " details=\"true\"" : "",
		reading->query.exclude_dependent ? " excludedependent=\"true\"" : "");
	put_list(writer, "excludesymbols", reading->query.exclude_symbols);
	put_list(writer, "includesymbols", reading->query.include_symbols);
	put_list(writer, "imagepath", reading->query.image_path);
	put_list(writer, "merge", reading->merge);
	fputs("/>\n", writer->out);
}

static void write_setup(const Writer *writer)
{
	const Model *model = writer->model;

	fputs("<setup>\n", writer->out);
	for (size_t i = 0; i < profile_event_count(model->profile); i++) {
		const SessionEvent *event = &profile_event(model->profile, i)->event;
		fprintf(writer->out, "<eventsetup id=\"%zu\"", i);
		put_text(writer, "eventname", event->name);
		fprintf(writer->out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n", event->unit_mask,
			event->threshold + event->frequency);
	}
	fputs("</setup>\n", writer->out);
	if (model->classes->len == 1)
		return;
	fputs("<classes>\n", writer->out);
	for (size_t i = 0; i < model->classes->len; i++) {
		const Class *class = model_class(model, i);
		fprintf(writer->out, "<class name=\"c%zu\"", i);
		if (class->cpu != ALL)
			fprintf(writer->out, " cpu=\"%" PRId32 "\"", class->cpu);
		fprintf(writer->out, " event=\"%d\" mask=\"%" PRIu64 "\"/>\n", class->event,
			profile_event(model->profile, (size_t) class->event)->event.unit_mask);
	}
	fputs("</classes>\n", writer->out);
}

static void write_counts(const Writer *writer, const Entry *entry)
{
	for (size_t i = 0; i < writer->model->classes->len; i++) {
		if (writer->model->classes->len == 1)
			fprintf(writer->out, "<count>\n%" PRIu64 "</count>\n", entry->sums[i].samples);
		else if (entry->sums[i].samples)
			fprintf(writer->out, "<count class=\"c%zu\">\n%" PRIu64 "</count>\n", i,
				entry->sums[i].samples);
	}
}

static unsigned symbol_id(const Writer *writer, const Entry *entry)
{
	unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->ids, entry->row->key.function));

	if (!id) {
		GPtrArray *entries = g_ptr_array_new();
		g_ptr_array_add(entries, (void *)entry);
		g_ptr_array_add(writer->symbols, entries);
		id = writer->symbols->len;
		g_hash_table_insert(writer->ids, (void *)entry->row->key.function, GUINT_TO_POINTER(id));
	}
	return id - 1;
}

static void write_arcs(const Writer *writer, const char *element, const GPtrArray *arcs, const Entry *self)
{
	unsigned count = arcs ? arcs->len : 0;

	fprintf(writer->out, "<%s>\n", element);
	for (unsigned i = 0; i < count + (self != NULL); i++) {
		const Entry *arc = i < count ? arcs->pdata[i] : self;
		fprintf(writer->out, "<symbol idref=\"%u\"%s>\n", symbol_id(writer, arc),
			arc == self ? " self=\"true\"" : "");
		write_counts(writer, arc);
		fputs("</symbol>\n", writer->out);
	}
	fprintf(writer->out, "</%s>\n", element);
}

/* A function's details are numbered through all the places where it appears. */
static void put_detail_range(const Writer *writer, const Entry *entry, unsigned id)
{
	GPtrArray *entries = writer->symbols->pdata[id];
	unsigned low = 0;

	for (unsigned i = 1; i < entries->len; i++)
		low += ((const Entry *)entries->pdata[i])->details->len;
	g_ptr_array_add(entries, (void *)entry);
	fprintf(writer->out, " detaillo=\"%u\" detailhi=\"%u\"", low, low + entry->details->len - 1);
}

static void write_symbols(const Writer *writer, Range range)
{
	for (Entry **at = range.first; at < range.end; at++) {
		const Entry *entry = *at;
		if (!layout_passes(writer->model, writer->layout, entry, NULL))
			continue;

		unsigned id = symbol_id(writer, entry);
		fprintf(writer->out, "<symbol idref=\"%u\"", id);
		if (entry->details)
			put_detail_range(writer, entry, id);
		fputs(">\n", writer->out);
		if (writer->layout->callgraph) {
			write_arcs(writer, "callers", entry->callers, NULL);
			write_arcs(writer, "callees", entry->callees, entry);
		}
		write_counts(writer, entry);
		fputs("</symbol>\n", writer->out);
	}
}

static int compare_at(Level level, const Entry *a, const Entry *b)
{
	switch (level) {
	case LEVEL_BINARY:
		return strcmp(a->application, b->application);
	case LEVEL_PROCESS:
		return ORDER(a->row->key.pid, b->row->key.pid);
	case LEVEL_THREAD:
		return ORDER(a->row->key.tid, b->row->key.tid);
	default:
		return a->dependent != b->dependent
			       ? ORDER(a->dependent, b->dependent)
			       : strcmp(a->row->key.image->long_name, b->row->key.image->long_name);
	}
}

static int compare_places(const void *a, const void *b, void *data)
{
	const Writer *writer = data;
	const Entry *first = *(Entry *const *)a, *second = *(Entry *const *)b;
	int order = compare_at(writer->by_thread ? LEVEL_PROCESS : LEVEL_BINARY, first, second);

	if (!order)
		order = compare_at(LEVEL_THREAD, first, second);
	return order ? order : compare_at(LEVEL_MODULE, first, second);
}

/* Takes the leading entries that agree at this level off the range. */
static Range take_group(Range *range, Level level)
{
	Range group = { range->first, range->first };

	while (group.end < range->end && compare_at(level, *group.first, *group.end) == 0)
		group.end++;
	range->first = group.end;
	return group;
}

/* Ends the opening tag, and gives the group's counts. */
static void write_sum(const Writer *writer, Range group)
{
	g_autoptr(Entry) sum = entry_new_like(writer->model, *group.first);

	for (Entry **at = group.first; at < group.end; at++)
		entry_add(writer->model, sum, *at);
	fputs(">\n", writer->out);
	write_counts(writer, sum);
}

static void write_modules(const Writer *writer, Range range)
{
	while (range.first < range.end) {
		Range group = take_group(&range, LEVEL_MODULE);
		bool is_module = writer->by_thread || (*group.first)->dependent;
		if (is_module) {
			fputs("<module", writer->out);
			put_text(writer, "name", (*group.first)->row->key.image->image.name);
			write_sum(writer, group);
		}
		write_symbols(writer, group);
		fputs(is_module ? "</module>\n" : "", writer->out);
	}
}

static void write_binary(const Writer *writer, Range group)
{
	fputs("<binary", writer->out);
	put_text(writer, "name", (*group.first)->application);
	write_sum(writer, group);
	write_modules(writer, group);
	fputs("</binary>\n", writer->out);
}

static void write_process(const Writer *writer, Range range)
{
	const Entry *named = *range.first;

	for (Entry **at = range.first; at < range.end; at++)
		named = (*at)->sums[0].samples > named->sums[0].samples ? *at : named;
	fprintf(writer->out, "<process pid=\"%" PRId32 "\"", named->row->key.pid);
	put_text(writer, "name", named->application);
	write_sum(writer, range);
	while (range.first < range.end) {
		Range group = take_group(&range, LEVEL_THREAD);
		int32_t tid = (*group.first)->row->key.tid;
		fprintf(writer->out, "<thread tid=\"%" PRId32 "\"", tid ? tid : named->row->key.pid);
		write_sum(writer, group);
		write_modules(writer, group);
		fputs("</thread>\n", writer->out);
	}
	fputs("</process>\n", writer->out);
}

static const Row *symbol_row(const Writer *writer, unsigned id)
{
	return ((const Entry *)((GPtrArray *)writer->symbols->pdata[id])->pdata[0])->row;
}

static void write_symbol_table(const Writer *writer)
{
	fputs("<symboltable>\n", writer->out);
	for (unsigned id = 0; id < writer->symbols->len; id++) {
		const Row *row = symbol_row(writer, id);
		fprintf(writer->out, "<symboldata id=\"%u\"", id);
		put_text(writer, "name", row->symbol_label);
		if (writer->layout->debug_info)
			put_source(writer, function_start(writer->model->profile, row->key.function));
		fprintf(writer->out, " startingaddr=\"%08" PRIx64 "\"/>\n", row->key.function->address);
	}
	fputs("</symboltable>\n", writer->out);
}

static void write_details(const Writer *writer, unsigned id)
{
	const GPtrArray *entries = writer->symbols->pdata[id];
	unsigned number = 0;

	fprintf(writer->out, "<symboldetails id=\"%u\">\n", id);
	for (unsigned i = 1; i < entries->len; i++) {
		const GPtrArray *details = ((const Entry *)entries->pdata[i])->details;
		for (unsigned k = 0; k < details->len; k++) {
			const Entry *detail = details->pdata[k];
			const RowKey *key = &detail->row->key;
			fprintf(writer->out, "<detaildata id=\"%u\" vmaoffset=\"%" PRIx64 "\"", number++,
				key->address - key->function->address);
			if (writer->layout->debug_info)
				put_source(writer, row_location(writer->model->profile, detail->row));
			fputs(">\n", writer->out);
			write_counts(writer, detail);
			fputs("</detaildata>\n", writer->out);
		}
	}
	fputs("</symboldetails>\n", writer->out);
}

static void write_bytes(const Writer *writer, unsigned id)
{
	const ProfileFunction *function = symbol_row(writer, id)->key.function;
	Resolver *resolver = profile_resolver(writer->model->profile, function->image);
	MachineCode code;

	if (resolver && function->size &&
	    resolver_code(resolver, function->offset, MIN(function->size, MOST_BYTES), &code)) {
		g_autofree char *hex = text_hex(code.bytes, code.size);
		fprintf(writer->out, "<bytes id=\"%u\">\n%s</bytes>\n", id, hex);
	}
}

static void write_for_symbols(const Writer *writer, const char *element, void (*write)(const Writer *, unsigned))
{
	fprintf(writer->out, "<%s>\n", element);
	for (unsigned id = 0; id < writer->symbols->len; id++)
		write(writer, id);
	fprintf(writer->out, "</%s>\n", element);
}

static void write_root(const Writer *writer, const char *title)
{
	const SessionInfo *info = profile_info(writer->model->profile);

	fputs("<?xml version=\"1.0\" ?>\n<profile schemaversion=\"3.1\"", writer->out);
	put_text(writer, "cputype", info->arch ? info->arch : "unknown");
	put_text(writer, "processor", info->cpu_model ? info->cpu_model : "unknown");
	if (model_class(writer->model, 0)->cpu != ALL)
		fprintf(writer->out, " separatedcpus=\"%zu\"", info->cpu_count);
	fprintf(writer->out, " mhz=\"%g\"", info->cpu_mhz);
	put_text(writer, "title", title);
	fputs(">\n", writer->out);
}

void xml_print(const Model *model, const Layout *layout, const Reading *reading, const char *title, bool by_thread,
	       FILE *out)
{
	g_autoptr(GPtrArray) symbols = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
	Writer writer = { model, layout, by_thread, out, symbols, ids };

	/* GLib's sort is stable, so the second keeps the order of the first within a module. */
	layout_sort(model->profile, &(Layout){ 0 }, model->entries);
	g_ptr_array_sort_with_data(model->entries, compare_places, &writer);
	write_root(&writer, title);
	write_options(&writer, reading);
	write_setup(&writer);
	for (Range all = { (Entry **)model->entries->pdata, (Entry **)model->entries->pdata + model->entries->len };
	     all.first < all.end;)
		(by_thread ? write_process : write_binary)(&writer,
							   take_group(&all, by_thread ? LEVEL_PROCESS : LEVEL_BINARY));
	write_symbol_table(&writer);
	if (layout->details) {
		write_for_symbols(&writer, "detailtable", write_details);
		write_for_symbols(&writer, "bytestable", write_bytes);
	}
	fputs("</profile>\n", out);
}
