/* The layouts by symbol: plain, with details, as a call graph and as a differential. */
#include <inttypes.h>
#include <math.h>

#include "compat/opreport/layout.h"
#include "report/views/cells.h"
#include "report/views/text/columns.h"

typedef struct {
	const Model *model;
	const Model *old;
	const Layout *layout;
	Grid *grid;
	GHashTable *old_entries; /* by name */
	GHashTable *gone;        /* the old entries that the new side lacks */
	int address_digits;
	bool shows_image;
	bool shows_application;
} Printer;

static char *entry_name(const Entry *entry)
{
	const RowKey *key = &entry->row->key;

	return g_strjoin("\n", entry->application, key->image->image.name,
			 key->function->name ? key->function->name : "", NULL);
}

static const Entry *old_entry(const Printer *printer, const Entry *entry)
{
	g_autofree char *name = entry_name(entry);

	return g_hash_table_lookup(printer->old_entries, name);
}

static bool is_gone(const Printer *printer, const Entry *entry)
{
	return g_hash_table_contains(printer->gone, entry);
}

static Profile *profile_of(const Printer *printer, const Entry *entry)
{
	return is_gone(printer, entry) ? printer->old->profile : printer->model->profile;
}

/* The relative change of the entry's share: infinite where one side lacks it. */
static double share_change(const Printer *printer, const Entry *entry, size_t class)
{
	const Entry *old = old_entry(printer, entry);

	if (is_gone(printer, entry))
		return -INFINITY;

	double before = old ? sums_percent(&old->sums[class], &model_class(printer->old, class)->total) : 0;
	double after = sums_percent(&entry->sums[class], &model_class(printer->model, class)->total);
	return before == after ? 0 : 100 * (after - before) / before;
}

static bool is_shown(const Printer *printer, const Entry *entry)
{
	for (size_t i = 0; printer->old && i < printer->model->classes->len; i++)
		if (fabs(share_change(printer, entry, i)) >= printer->layout->threshold)
			return true;
	return !printer->old && layout_passes(printer->model, printer->layout, entry, NULL);
}

static GPtrArray *choose_entries(const Printer *printer)
{
	const GPtrArray *old = printer->old ? printer->old->entries : NULL;
	GPtrArray *shown = g_ptr_array_new();

	for (unsigned i = old ? old->len : 0; i-- > 0;) {
		g_hash_table_insert(printer->old_entries, entry_name(old->pdata[i]), old->pdata[i]);
		g_hash_table_add(printer->gone, old->pdata[i]);
	}
	for (unsigned i = 0; i < printer->model->entries->len; i++) {
		Entry *entry = printer->model->entries->pdata[i];
		if (old)
			g_hash_table_remove(printer->gone, old_entry(printer, entry));
		if (is_shown(printer, entry))
			g_ptr_array_add(shown, entry);
	}
	layout_sort(printer->model->profile, printer->layout, shown);
	return shown;
}

/* They follow the others, since their counts are of the other side. */
static void add_gone(const Printer *printer, GPtrArray *shown)
{
	g_autoptr(GPtrArray) gone = g_ptr_array_new();

	for (unsigned i = 0; i < printer->old->entries->len; i++)
		if (is_gone(printer, printer->old->entries->pdata[i]))
			g_ptr_array_add(gone, printer->old->entries->pdata[i]);
	layout_sort(printer->old->profile, printer->layout, gone);
	g_ptr_array_extend(shown, gone, NULL, NULL);
}

static bool has_several_applications(const Model *model)
{
	for (size_t class = 0; class < model->classes->len; class ++) {
		const char *seen = NULL;
		for (unsigned i = 0; i < model->entries->len; i++) {
			const Entry *entry = model->entries->pdata[i];
			if (entry->sums[class].samples && seen && !g_str_equal(seen, entry->application))
				return true;
			seen = entry->sums[class].samples ? entry->application : seen;
		}
	}
	return false;
}

static void choose_fields(Printer *printer, const GPtrArray *shown)
{
	printer->address_digits = 8;
	printer->shows_application = has_several_applications(printer->model);
	for (unsigned i = 0; i < shown->len; i++) {
		const Entry *entry = shown->pdata[i];
		printer->shows_image = printer->shows_image || entry->dependent;
		if (entry->row->key.function->address > UINT32_MAX)
			printer->address_digits = 16;
	}
}

static void add_field(const Printer *printer, bool shown, const char *title, int width)
{
	if (shown)
		grid_add_column(printer->grid, (Column){ .title = title, .width = width });
}

static void add_fields(const Printer *printer)
{
	const Layout *layout = printer->layout;

	add_field(printer, layout->show_address, "vma", 9);
	for (size_t i = 0; i < printer->model->classes->len; i++) {
		add_field(printer, true, "samples", 9);
		add_field(printer, layout->accumulated, "cum. samples", 14);
		add_field(printer, true, "%", 9);
		add_field(printer, layout->accumulated, "cum. %", 11);
		add_field(printer, printer->old, "diff %", 10);
	}
	add_field(printer, layout->debug_info, "linenr info", 28);
	add_field(printer, printer->shows_image, "image name", 25);
	add_field(printer, printer->shows_application, "app name", 25);
	add_field(printer, true, "symbol name", 0);
}

static void add_change(const Printer *printer, double change)
{
	if (isinf(change))
		grid_cell(printer->grid, TINT_NONE, "%s", change > 0 ? "+++" : "---");
	else
		grid_cell(printer->grid, TINT_NONE, "%s%s", change > 0 ? "+" : "",
			  change != 0 ? g_strchug(cell_percent(change).text) : cell_percent(0).text);
}

/* whole: what the percentages are of, or NULL for everything. running: the rows above, to which this one is added. */
static void add_counts(const Printer *printer, const Entry *entry, const Entry *whole, Entry *running)
{
	bool gone = is_gone(printer, entry);

	if (!gone)
		entry_add(printer->model, running, entry);
	for (size_t i = 0; i < printer->model->classes->len; i++) {
		const SampleSums *total = whole && !printer->layout->global_percent
						  ? &whole->sums[i]
						  : &model_class(printer->model, i)->total;
		grid_cell(printer->grid, TINT_NONE, "%" PRIu64, entry->sums[i].samples);
		if (printer->layout->accumulated)
			grid_cell(printer->grid, TINT_NONE, "%" PRIu64, running->sums[i].samples);
		grid_cell(printer->grid, TINT_NONE, "%s",
			  gone ? "---" : cell_percent(sums_percent(&entry->sums[i], total)).text);
		if (printer->layout->accumulated)
			grid_cell(printer->grid, TINT_NONE, "%s",
				  cell_percent(sums_percent(&running->sums[i], total)).text);
		if (printer->old)
			add_change(printer, share_change(printer, entry, i));
	}
}

static void add_symbol(const Printer *printer, const char *indent, const Entry *entry, const Entry *whole,
		       Entry *running)
{
	const Layout *layout = printer->layout;
	const RowKey *key = &entry->row->key;
	Profile *profile = profile_of(printer, entry);
	const char *module = profile_module_file(profile, key->image);
	const char *image = layout_path(layout, module ? module : key->image->image.name);

	grid_add_row(printer->grid, indent);
	if (layout->show_address)
		grid_cell(printer->grid, TINT_NONE, "%0*" PRIx64, printer->address_digits, key->function->address);
	add_counts(printer, entry, whole, running);
	if (layout->debug_info)
		cells_add_source(printer->grid, function_start(profile, key->function), layout->long_names);
	if (printer->shows_image)
		grid_cell(printer->grid, TINT_NONE, "%s", image);
	if (printer->shows_application)
		grid_cell(printer->grid, TINT_NONE, "%s",
			  entry->dependent ? layout_path(layout, entry->application) : image);
	grid_cell(printer->grid, TINT_NONE, "%s%s", entry->row->symbol_label,
		  *indent && !entry->other_end ? " [self]" : "");
}

static void add_details(const Printer *printer, const Entry *symbol)
{
	g_autoptr(Entry) running = entry_new_like(printer->model, symbol);

	for (unsigned i = 0; symbol->details && i < symbol->details->len; i++) {
		const Entry *detail = symbol->details->pdata[i];
		grid_add_row(printer->grid, "  ");
		grid_cell(printer->grid, TINT_NONE, "%0*" PRIx64, printer->address_digits, detail->row->key.address);
		add_counts(printer, detail, symbol, running);
		if (printer->layout->debug_info)
			cells_add_source(printer->grid, row_location(printer->model->profile, detail->row),
					 printer->layout->long_names);
	}
}

/* Callees come with the symbol's own samples, and heaviest first; callers lightest first. */
static void add_arcs(const Printer *printer, const Entry *symbol, bool callees)
{
	GPtrArray *own = callees ? symbol->callees : symbol->callers;
	g_autoptr(GPtrArray) arcs = g_ptr_array_new();
	g_autoptr(Entry) whole = entry_new_like(printer->model, symbol);
	g_autoptr(Entry) running = entry_new_like(printer->model, symbol);

	if (own)
		g_ptr_array_extend(arcs, own, NULL, NULL);
	if (callees)
		g_ptr_array_add(arcs, (void *)symbol);
	layout_sort(printer->model->profile, &(Layout){ .reverse = !callees }, arcs);
	for (unsigned i = 0; i < arcs->len; i++)
		entry_add(printer->model, whole, arcs->pdata[i]);
	for (unsigned i = 0; i < arcs->len; i++)
		if (arcs->pdata[i] == symbol || layout_passes(printer->model, printer->layout, arcs->pdata[i], whole))
			add_symbol(printer, "  ", arcs->pdata[i], whole, running);
}

static void add_entries(const Printer *printer, const GPtrArray *shown)
{
	g_autoptr(Entry) running = entry_new_like(printer->model, &(Entry){ 0 });
	bool calls = printer->layout->callgraph;

	if (calls)
		grid_add_rule(printer->grid);
	for (unsigned i = 0; i < shown->len; i++) {
		if (calls)
			add_arcs(printer, shown->pdata[i], false);
		add_symbol(printer, "", shown->pdata[i], NULL, running);
		add_details(printer, shown->pdata[i]);
		if (calls) {
			add_arcs(printer, shown->pdata[i], true);
			grid_add_rule(printer->grid);
		}
	}
}

void layout_symbols(const Model *model, const Model *old, const Layout *layout, FILE *out)
{
	g_autoptr(Grid) grid = grid_new(GRID_PLAIN, false);
	g_autoptr(GHashTable) old_entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
	Printer printer = {
		.model = model, .old = old, .layout = layout, .grid = grid, .old_entries = old_entries, .gone = gone
	};
	g_autoptr(GPtrArray) shown = choose_entries(&printer);

	if (old)
		add_gone(&printer, shown);
	choose_fields(&printer, shown);
	add_fields(&printer);
	if (!layout->no_header)
		grid_add_titles(grid, "");
	add_entries(&printer, shown);
	grid_print(grid, out);
}
