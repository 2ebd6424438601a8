#include "events/names.h"

#include <string.h>

#include "events/spec.h"
#include "events/tables/classic.h"
#include "events/tables/generic.h"
#include "libutil/number.h"

/* Imported names carry perf's modifiers, and may name the PMU as well: "cycles:ppp", "cpu/cycles/u". */
static char *bare_name(const char *name)
{
	char *bare = g_strdup(g_str_has_prefix(name, "cpu/") ? name + strlen("cpu/") : name);
	char *end = g_str_has_prefix(name, "cpu/") ? strchr(bare, '/') : strrchr(bare, ':');

	if (end && !end[1 + strspn(end + 1, "ukhpPGHSDIW")])
		*end = '\0';
	return bare;
}

static char *meaning(const char *name)
{
	g_autofree char *bare = bare_name(name);
	const ClassicEvent *classic = classic_meaning(bare);
	const char *spelling = NULL;
	const GenericEvent *generic = generic_find(bare, &spelling);

	if (classic)
		return g_strdup(classic->names[0]);
	if (generic)
		return g_strdup(g_str_equal(generic->names[0], "task-clock") ? "cpu-clock" : generic->names[0]);
	return g_strdelimit(g_ascii_strup(bare, -1), ".", ':');
}

bool event_names_agree(const char *a, const char *b)
{
	g_autofree char *first = meaning(a);
	g_autofree char *second = meaning(b);

	return g_str_equal(first, second);
}

/* Whether each of the words that follow the name holds of the event. */
static bool qualifiers_hold(const char *text, const FormulaEvent *event, bool *mask_named)
{
	g_auto(GStrv) words = g_strsplit_set(text, ":.", -1);

	for (char **word = words; *word; word++) {
		uint64_t number = 0;
		if (event->unit_mask_name && g_ascii_strcasecmp(*word, event->unit_mask_name) == 0)
			*mask_named = true;
		else if (!(number_parse_count(*word, &number, NULL) && number == event->threshold) &&
			 !(g_ascii_strcasecmp(*word, "u") == 0 && event->user && !event->kernel) &&
			 !(g_ascii_strcasecmp(*word, "k") == 0 && event->kernel && !event->user))
			return false;
	}
	return true;
}

NameMatch event_name_match(const char *typed, const FormulaEvent *event)
{
	NameMatch best = NAME_DIFFERS;

	for (size_t length = strlen(typed); length > 0; length--) {
		bool mask_named = false;
		if (typed[length] &&
		    (!strchr(":.", typed[length]) || !qualifiers_hold(typed + length + 1, event, &mask_named)))
			continue;

		g_autofree char *name = g_strndup(typed, length);
		g_autofree char *bare = bare_name(name);
		NameMatch match = NAME_DIFFERS;
		if (g_ascii_strcasecmp(name, event->name) == 0)
			match = event->unit_mask_name && !mask_named ? NAME_HAS_OTHER_MASK : NAME_SAME;
		else if (g_str_equal(name, bare) && (!event->unit_mask_name || mask_named) &&
			 event_names_agree(name, event->name))
			match = NAME_EQUIVALENT;
		best = MAX(best, match);
	}
	return best;
}

bool event_mask_is_default(const char *name, const char *unit_mask)
{
	const ClassicEvent *classic = classic_meaning(name);
	uint64_t value = 0;

	return classic && event_spec_mask_value(unit_mask, &value) && value == classic->unit_mask;
}
