/* The events that one machine knows. Making a catalog reads nothing: PMUs and libpfm4's tables are loaded when the
 * first hardware event needs them. Use catalogs from one thread at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "events/tables/model.h"

typedef struct event_catalog EventCatalog;

/* Both are NULL for this machine. root holds another's sys/ and proc/. model names a table of libpfm4's, such as
 * "skl", to use in place of the one that it detects, or is "" for a CPU that it does not know; a model without a root
 * is taken to have one PMU. */
EventCatalog *event_catalog_new(const char *root, const char *model);

/* Accepts NULL. */
void event_catalog_free(EventCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventCatalog, event_catalog_free)

/* Whether the CPU has hardware counters that the kernel can drive. */
bool event_catalog_has_pmu(EventCatalog *catalog);

/* The rest serves the code that resolves and lists events. What it returns lives as long as the catalog. */

/* "" for this machine. */
const char *event_catalog_root(const EventCatalog *catalog);

/* Whether it describes the running kernel, which can therefore be asked. */
bool event_catalog_is_live(const EventCatalog *catalog);

/* Every Pmu, and only those of the cores. */
const GPtrArray *event_catalog_pmus(EventCatalog *catalog);
const GPtrArray *event_catalog_cores(EventCatalog *catalog);

/* libpfm4's table for the CPU, or NULL. */
const Model *event_catalog_model(EventCatalog *catalog);
