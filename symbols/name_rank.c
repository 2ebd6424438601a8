#include "symbols/name_rank.h"

#include <glib.h>
#include <string.h>

#include "libutil/order.h"

static bool is_mapping_symbol(const char *name)
{
	return name[0] == '$' && name[1] && strchr("adtx", name[1]) && (!name[2] || name[2] == '.');
}

/* The linker's names for the ends of the kernel's text sections. */
static bool is_section_bound(const char *name)
{
	static const char *const bounds[] = { "_text", "_stext", "_etext", "_sinittext", "_einittext" };

	for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
		if (strcmp(name, bounds[i]) == 0)
			return true;
	return name[1] == '_' && (g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end"));
}

bool name_is_marker(const char *name)
{
	if (name[0] == '_')
		return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") || is_section_bound(name);
	return !name[0] || is_mapping_symbol(name) || (name[0] == '.' && name[1] == 'L');
}

/* The names of a system call's entry differ only in this, and the 32-bit one is seldom what ran. */
static bool is_compatibility_entry(const char *name)
{
	return g_str_has_prefix(name, "__ia32_") || g_str_has_prefix(name, "__x32_");
}

/* "f@VERSION", unlike "f@@VERSION", is kept only for old programs, as cfree is beside free. */
static bool is_old_version(const char *name)
{
	const char *at = strchr(name, '@');

	return at && at[1] != '@';
}

/* The vdso's plain aliases would be taken for the C library's functions. */
static size_t leading_underscores(const char *name)
{
	return g_str_has_prefix(name, "__vdso_") ? 0 : strspn(name, "_");
}

static int compare_numbers(size_t a, size_t b)
{
	return ORDER(a, b);
}

int name_rank_compare(const char *a, NameBinding a_binding, const char *b, NameBinding b_binding)
{
	/* A module's init_module and cleanup_module stand for functions whose own names say more. */
	bool a_generic = strcmp(a, "init_module") == 0 || strcmp(a, "cleanup_module") == 0;
	bool b_generic = strcmp(b, "init_module") == 0 || strcmp(b, "cleanup_module") == 0;
	const int criteria[] = {
		a_generic - b_generic,
		is_old_version(a) - is_old_version(b),
		is_compatibility_entry(a) - is_compatibility_entry(b),
		(a_binding == BINDING_LOCAL) - (b_binding == BINDING_LOCAL),
		compare_numbers(leading_underscores(a), leading_underscores(b)),
		(int)b_binding - (int)a_binding,
		compare_numbers(strcspn(a, "@"), strcspn(b, "@")),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(criteria); i++)
		if (criteria[i])
			return criteria[i];
	return strcmp(a, b);
}
