#include "libutil/csv.h"

#include <string.h>

#include "libutil/text.h"

void csv_put_text(FILE *out, const char *text)
{
	g_autofree char *printable = text_printable(text ? text : "");
	g_autoptr(GString) cell = g_string_new(printable);
	char first = printable[strspn(printable, " ")];

	if (first && strchr("=+-@", first))
		g_string_prepend_c(cell, '\'');
	g_string_replace(cell, "\"", "\"\"", 0);
	fprintf(out, strpbrk(cell->str, "\",;") ? "\"%s\"" : "%s", cell->str);
}
