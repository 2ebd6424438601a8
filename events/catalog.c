#include "events/catalog.h"

#include <errno.h>

#include "events/counter.h"
#include "events/tables/pmu.h"

struct event_catalog {
	char *root;
	char *model_name;
	GPtrArray *pmus;
	GPtrArray *cores;
	bool model_sought;
	Model model;
};

EventCatalog *event_catalog_new(const char *root, const char *model)
{
	EventCatalog *catalog = g_new0(EventCatalog, 1);

	catalog->root = g_strdup(root);
	catalog->model_name = g_strdup(model);
	return catalog;
}

void event_catalog_free(EventCatalog *catalog)
{
	if (!catalog)
		return;
	g_clear_pointer(&catalog->cores, g_ptr_array_unref);
	g_clear_pointer(&catalog->pmus, g_ptr_array_unref);
	g_free(catalog->root);
	g_free(catalog->model_name);
	g_free(catalog);
}

const char *event_catalog_root(const EventCatalog *catalog)
{
	return catalog->root ? catalog->root : "";
}

bool event_catalog_is_live(const EventCatalog *catalog)
{
	return !catalog->root && !catalog->model_name;
}

const GPtrArray *event_catalog_pmus(EventCatalog *catalog)
{
	if (catalog->pmus)
		return catalog->pmus;

	bool imaginary = catalog->model_name && !catalog->root;
	catalog->pmus = pmu_load_all(imaginary ? "/dev/null" : event_catalog_root(catalog));
	if (imaginary)
		pmu_add_imaginary(catalog->pmus, g_str_has_prefix(catalog->model_name, "arm") ? "armv8_pmuv3" : "cpu");
	return catalog->pmus;
}

/* Some hypervisors show a PMU that has no counters. */
static bool counts_cycles(void)
{
	const struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
						.exclude_kernel = true,
						.exclude_hv = true };

	return counter_probe(&cycles, 0, -1) != ENOENT;
}

const GPtrArray *event_catalog_cores(EventCatalog *catalog)
{
	if (catalog->cores)
		return catalog->cores;

	const GPtrArray *pmus = event_catalog_pmus(catalog);
	catalog->cores = g_ptr_array_new();
	for (guint i = 0; i < pmus->len; i++)
		if (((Pmu *)pmus->pdata[i])->core)
			g_ptr_array_add(catalog->cores, pmus->pdata[i]);
	if (catalog->cores->len && event_catalog_is_live(catalog) && !counts_cycles())
		g_ptr_array_set_size(catalog->cores, 0);
	return catalog->cores;
}

bool event_catalog_has_pmu(EventCatalog *catalog)
{
	return event_catalog_cores(catalog)->len > 0;
}

const Model *event_catalog_model(EventCatalog *catalog)
{
	if (!catalog->model_sought) {
		catalog->model_sought = true;
		if (catalog->model_name)
			model_load(catalog->model_name, &catalog->model);
		else
			model_detect(&catalog->model);
	}
	return catalog->model.name ? &catalog->model : NULL;
}
