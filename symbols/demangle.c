#include "symbols/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* libiberty takes stack in proportion to a name's length, and a short name can stand for gigabytes of text. */
#define MANGLED_SIZE_MAX 32768
#define DEMANGLED_SIZE_MAX (1 << 20)

const char *const demangle_style_names[] = { "none", "normal", "smart", NULL };

typedef int Demangler(const char *name, int options, demangle_callbackref callback, void *data);

typedef struct {
	GString *text;
	jmp_buf too_long;
} Output;

static void collect(const char *piece, size_t size, void *data)
{
	Output *output = data;

	if (output->text->len + size > DEMANGLED_SIZE_MAX)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, piece, (gssize)size);
}

static bool run_into(Output *output, Demangler *demangler, const char *name, int options)
{
	if (setjmp(output->too_long))
		return false;
	return demangler(name, options, collect, output);
}

static char *run(Demangler *demangler, const char *name, int options)
{
	Output output = { .text = g_string_new(NULL) };
	bool done = run_into(&output, demangler, name, options);

	return g_string_free(output.text, !done);
}

/* NULL where the name, which has no "@" suffix, is not mangled. */
static char *expand(const char *name, bool with_parameters)
{
	if ((!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R")) || strlen(name) > MANGLED_SIZE_MAX)
		return NULL;
	/* Rust first, since its older names are valid C++ as well. */
	char *rust = run(rust_demangle_callback, name, 0);
	if (rust)
		return rust;

	int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS : 0);
	g_autofree char *text = run(cplus_demangle_v3_callback, name, options);
	const char *clone = with_parameters ? NULL : strchr(name, '.');
	return text ? g_strconcat(text, clone, NULL) : NULL;
}

static bool is_identifier(char c)
{
	return g_ascii_isalnum(c) || c == '_' || (c & 0x80);
}

/* The length of "operator" and the signs after it, where `at` in text is that word; else zero. */
static size_t operator_length(const char *text, const char *at)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">" };
	const size_t word = strlen("operator");

	if (*at != 'o' || !g_str_has_prefix(at, "operator") || is_identifier(at[word]) ||
	    (at > text && is_identifier(at[-1])))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (strncmp(at + word, signs[i], strlen(signs[i])) == 0)
			return word + strlen(signs[i]);
	return word;
}

/* Past the bracket that closes the one at `at`. Inside parentheses, angle brackets may be comparisons. */
static const char *skip_group(const char *text, const char *at)
{
	int angles = 0;
	int others = 0;

	do {
		size_t length = operator_length(text, at);
		if (length || (at[0] == '-' && at[1] == '>')) {
			at += length ? length : 2;
			continue;
		}
		others += (*at == '(' || *at == '{' || *at == '[') - (*at == ')' || *at == '}' || *at == ']');
		if (others == 0)
			angles += (*at == '<') - (*at == '>');
		at++;
	} while (*at && (angles > 0 || others > 0));
	return at;
}

/* The length of what says nothing to a reader at `at`: an ABI tag or a standard library's inner namespace. */
static size_t noise_length(const char *at)
{
	static const char *const namespaces[] = { "::__cxx11", "::__1", "::__ndk1" };

	if (*at == '[' && g_str_has_prefix(at, "[abi:"))
		return (size_t)(skip_group(at, at) - at);
	for (size_t i = 0; i < G_N_ELEMENTS(namespaces) && *at == ':'; i++) {
		size_t length = strlen(namespaces[i]);
		if (strncmp(at, namespaces[i], length) == 0 && at[length] == ':')
			return length;
	}
	return 0;
}

/* False for Rust's "<T as Trait>" and "<impl ...>", and for "(anonymous namespace)", which are names. */
static bool opens_arguments(const char *text, const char *at)
{
	if (at == text || (*at != '<' && *at != '(') || strncmp(at, "()", 2) == 0)
		return false;
	if (*at == '(')
		return is_identifier(at[-1]) || at[-1] == '>' || at[-1] == ')' || at[-1] == ']';
	return at[-1] != '<' && strncmp(at, "<impl ", strlen("<impl ")) != 0;
}

static char *shorten(const char *text)
{
	GString *result = g_string_new(NULL);

	for (const char *at = text; *at;) {
		size_t noise = noise_length(at);
		size_t length = MAX(operator_length(text, at), 1);

		if (noise) {
			at += noise;
		} else if (opens_arguments(text, at)) {
			g_string_append(result, *at == '<' ? "<…>" : "(…)");
			at = skip_group(text, at);
		} else {
			g_string_append_len(result, at, (gssize)length);
			at += length;
		}
	}
	return g_string_free(result, false);
}

char *demangle(const char *name, DemangleStyle style)
{
	size_t length = strcspn(name, "@");
	g_autofree char *bare = g_strndup(name, length);
	g_autofree char *text = style == DEMANGLE_NONE ? NULL : expand(bare, style == DEMANGLE_NORMAL);

	if (!text)
		return g_strdup(name);
	g_autofree char *shortened = style == DEMANGLE_SMART ? shorten(text) : NULL;
	return g_strconcat(shortened ? shortened : text, name + length, NULL);
}

/* The last "::" that is outside all brackets and comes before the function's own name, or NULL. */
static const char *last_scope_mark(const char *text)
{
	const char *mark = NULL;

	for (const char *at = text; *at;) {
		size_t length = operator_length(text, at);

		if (length && at[length] == ' ' && at[length + 1] != '<')
			break; /* a conversion, whose type may have scopes of its own */
		if (at[0] == ':' && at[1] == ':' && (at[2] != '<' || *skip_group(text, at + 2)))
			mark = at;
		if (length)
			at += length;
		else
			at = strchr("<({[", *at) ? skip_group(text, at) : at + 1;
	}
	return mark;
}

char *demangle_class(const char *name, DemangleStyle style)
{
	static const char thunk[] = " thunk to ";
	g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
	g_autofree char *text = expand(bare, false);

	if (!text)
		return NULL;
	const char *start = strstr(text, thunk) ? strstr(text, thunk) + strlen(thunk) : text;
	const char *mark = last_scope_mark(start);
	if (!mark)
		return NULL;
	g_autofree char *scope = g_strndup(start, (size_t)(mark - start));
	return style == DEMANGLE_SMART ? shorten(scope) : g_steal_pointer(&scope);
}
