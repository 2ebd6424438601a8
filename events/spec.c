#include "events/spec.h"

#include <string.h>

#include "events/tables/model.h"
#include "libutil/error.h"

#define SYNTAX "NAME[:THRESHOLD[:UNITMASK[:KERNEL[:USER]]]]"

enum {
	MAX_SPEC_LENGTH = 1024,
	MAX_PRECISE = 3,
};

typedef enum {
	FIELD_THRESHOLD,
	FIELD_UNIT_MASK,
	FIELD_KERNEL,
	FIELD_USER,
} Field;

void event_spec_clear(EventSpec *spec)
{
	g_clear_pointer(&spec->name, g_free);
	g_clear_pointer(&spec->threshold, g_free);
	g_clear_pointer(&spec->unit_mask, g_free);
}

bool event_spec_mask_value(const char *unit_mask, uint64_t *value)
{
	char *end = NULL;

	*value = g_ascii_strtoull(unit_mask, &end, 0);
	return g_ascii_isdigit(*unit_mask) && !*end;
}

/* perf's u, k and p, and precise=N. */
static bool take_modifiers(const char *word, EventSpec *spec)
{
	g_autofree char *letters = g_ascii_strdown(word, -1);
	guint64 level = 0;

	if (g_str_has_prefix(letters, "precise=") &&
	    g_ascii_string_to_unsigned(letters + strlen("precise="), 10, 0, MAX_PRECISE, &level, NULL)) {
		spec->precise = (int)level;
		return true;
	}
	if (!*letters || letters[strspn(letters, "ukp")])
		return false;
	if (strpbrk(letters, "uk")) {
		spec->user = strchr(letters, 'u');
		spec->kernel = strchr(letters, 'k');
	}
	for (const char *letter = letters; *letter; letter++)
		level += *letter == 'p';
	if (level)
		spec->precise = strchr(word, 'P') ? MAX_PRECISE : (int)MIN(level, MAX_PRECISE);
	return true;
}

static bool take_switch(const char *word, const char *what, bool *on, GError **error)
{
	if (strcmp(word, "0") != 0 && strcmp(word, "1") != 0)
		return fail_usage(error, "%s is '%s', not 0 or 1; an event is " SYNTAX, what, word);
	*on = *word == '1';
	return true;
}

static bool take_field(const char *word, Field field, EventSpec *spec, GError **error)
{
	uint64_t mask = 0;

	if (!*word)
		return true;
	switch (field) {
	case FIELD_THRESHOLD:
		spec->threshold = g_strdup(word);
		return true;
	case FIELD_UNIT_MASK:
		if (!event_spec_mask_value(word, &mask) || mask)
			spec->unit_mask = g_strdup(word);
		return true;
	case FIELD_KERNEL:
		return take_switch(word, "KERNEL", &spec->kernel, error);
	case FIELD_USER:
		return take_switch(word, "USER", &spec->user, error);
	default:
		return fail_usage(error, "there are too many fields; an event is " SYNTAX);
	}
}

/* Takes the name from the first words, and returns the rest. */
static char **take_name(char **words, GString *name, EventSpec *spec)
{
	g_string_assign(name, *words++);

	/* libpfm4's TABLE::EVENT looks like an empty threshold before a named mask. */
	if (words[0] && !*words[0] && words[1] && g_ascii_isalpha(*words[1])) {
		if (g_ascii_strcasecmp(name->str, "perf") == 0) {
			g_string_assign(name, words[1]);
			words += 2;
		} else if (model_exists(name->str)) {
			g_string_append_printf(name, "::%s", words[1]);
			words += 2;
		}
	}

	const char *slash = strrchr(name->str, '/');
	if (slash && slash != strchr(name->str, '/') && take_modifiers(slash + 1, spec))
		g_string_truncate(name, (gsize)(slash + 1 - name->str));

	for (; *words && g_ascii_isalpha(**words); words++)
		if (!take_modifiers(*words, spec))
			g_string_append_printf(name, ":%s", *words);
	return words;
}

bool event_spec_parse(const char *text, EventSpec *spec, GError **error)
{
	*spec = (EventSpec){ .kernel = true, .user = true, .precise = -1 };
	if (strlen(text) > MAX_SPEC_LENGTH)
		return fail_usage(error, "an event may be %d characters long at most", MAX_SPEC_LENGTH);

	g_auto(GStrv) words = g_strsplit(text, ":", -1);
	for (char **word = words; *word; word++)
		g_strstrip(*word);
	if (!words[0] || !*words[0])
		return fail_usage(error, "the name is missing; an event is " SYNTAX);

	GString *name = g_string_new(NULL);
	char **word = take_name(words, name, spec);
	spec->name = g_string_free(name, FALSE);
	for (Field field = FIELD_THRESHOLD; *word; word++)
		if (!take_modifiers(*word, spec) && !take_field(*word, field++, spec, error))
			return false;
	return spec->kernel || spec->user ||
	       fail_usage(error, "with KERNEL and USER both 0 nothing would be counted; set one to 1");
}

GStrv event_spec_split(const char *const *lists)
{
	GPtrArray *specs = g_ptr_array_new();

	for (; lists && *lists; lists++) {
		const char *start = *lists;
		bool in_terms = false;
		for (const char *at = start;; at++) {
			in_terms ^= *at == '/';
			/* A comma before a digit is part of a number, as in 2,5k or 10,000. */
			if (*at && (*at != ',' || in_terms || g_ascii_isdigit(at[1])))
				continue;
			g_ptr_array_add(specs, g_strstrip(g_strndup(start, (gsize)(at - start))));
			start = at + 1;
			if (!*at)
				break;
		}
	}
	g_ptr_array_add(specs, NULL);
	return (GStrv)g_ptr_array_free(specs, FALSE);
}

GStrv event_spec_add_thresholds(const char *const *specs)
{
	GStrv result = g_strdupv((char **)specs);

	for (char **spec = result; *spec; spec++) {
		g_autofree char *old = *spec;
		GString *text = g_string_new(old);
		const char *colon = strchr(old, ':');
		if (colon)
			g_string_insert_c(text, colon - old, ':');
		*spec = g_string_free(text, FALSE);
	}
	return result;
}
