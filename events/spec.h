/* The syntax of an event specification, apart from what its name means on any machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	char *name;      /* with any words that came before the threshold: "L1D:REPLACEMENT" */
	char *threshold; /* as typed, or NULL */
	char *unit_mask; /* a name or a number as typed; NULL if absent or zero */
	bool kernel;
	bool user;
	int precise; /* the precise_ip asked for, or -1 */
} EventSpec;

bool event_spec_parse(const char *text, EventSpec *spec, GError **error);

void event_spec_clear(EventSpec *spec);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EventSpec, event_spec_clear)

/* The value of a unit mask that is given as a number. False for a name. */
bool event_spec_mask_value(const char *unit_mask, uint64_t *value);

/* The specs in the NULL-terminated comma lists; a comma inside PMU/TERMS/ does not split. lists may be NULL. */
GStrv event_spec_split(const char *const *lists);

/* Turns the specs of ocount, which have no threshold, NAME[:UNITMASK[:KERNEL[:USER]]], into ordinary ones. */
GStrv event_spec_add_thresholds(const char *const *specs);
