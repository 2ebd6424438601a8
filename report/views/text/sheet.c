#include "report/views/text/sheet.h"

#include <string.h>

#include "libutil/text.h"

enum {
	RULE_WIDTH = 79,
};

typedef enum {
	LINE_ROW,
	LINE_TITLES,
	LINE_RULE,
} LineKind;

typedef struct {
	LineKind kind;
	const char *indent;
	unsigned first_cell;
	unsigned cell_count;
} Line;

typedef struct {
	const char *text;
	Tint tint;
} Cell;

struct sheet {
	SheetLayout layout;
	bool colour;
	GArray *columns;
	GArray *lines;
	GArray *cells;
	GStringChunk *texts;
	GString *buffer;
	int blanks; /* that are owed to the buffer, if anything follows on the line */
};

Sheet *sheet_new(SheetLayout layout, bool colour)
{
	Sheet *sheet = g_new(Sheet, 1);

	*sheet = (Sheet){
		.layout = layout,
		.colour = colour,
		.columns = g_array_new(FALSE, FALSE, sizeof(Column)),
		.lines = g_array_new(FALSE, FALSE, sizeof(Line)),
		.cells = g_array_new(FALSE, FALSE, sizeof(Cell)),
		.texts = g_string_chunk_new(1 << 16),
		.buffer = g_string_new(NULL),
	};
	return sheet;
}

void sheet_free(Sheet *sheet)
{
	if (!sheet)
		return;
	g_array_unref(sheet->columns);
	g_array_unref(sheet->lines);
	g_array_unref(sheet->cells);
	g_string_chunk_free(sheet->texts);
	g_string_free(sheet->buffer, TRUE);
	g_free(sheet);
}

SheetLayout sheet_layout(const Sheet *sheet)
{
	return sheet->layout;
}

static bool is_plain_ascii(const char *text)
{
	while (g_ascii_isprint(*text))
		text++;
	return !*text;
}

static const char *keep(Sheet *sheet, const char *text)
{
	g_autofree char *printable = text && !is_plain_ascii(text) ? text_printable(text) : NULL;

	return text ? g_string_chunk_insert(sheet->texts, printable ? printable : text) : NULL;
}

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);
		width += c < 0x80 ? 1 : g_unichar_iswide(c) + !g_unichar_iszerowidth(c);
	}
	return width;
}

static Column *column_at(const Sheet *sheet, unsigned index)
{
	return &g_array_index(sheet->columns, Column, index);
}

void sheet_add_column(Sheet *sheet, Column column)
{
	column.group = keep(sheet, column.group);
	column.title = keep(sheet, column.title ? column.title : "");
	column.width = MAX(column.width, width_of(column.title) + 1);
	g_array_append_val(sheet->columns, column);
}

static void add_line(Sheet *sheet, LineKind kind, const char *indent)
{
	g_array_append_val(sheet->lines, ((Line){ kind, indent, sheet->cells->len, 0 }));
}

void sheet_add_titles(Sheet *sheet, const char *indent)
{
	add_line(sheet, LINE_TITLES, indent);
}

void sheet_add_row(Sheet *sheet, const char *indent)
{
	add_line(sheet, LINE_ROW, indent);
}

void sheet_add_rule(Sheet *sheet)
{
	add_line(sheet, LINE_RULE, "");
}

void sheet_cell(Sheet *sheet, Tint tint, const char *format, ...)
{
	Column *column = column_at(sheet, g_array_index(sheet->lines, Line, sheet->lines->len - 1).cell_count++);
	va_list arguments;

	va_start(arguments, format);
	g_string_vprintf(sheet->buffer, format, arguments);
	va_end(arguments);

	Cell cell = { keep(sheet, sheet->buffer->str), tint };
	g_array_append_val(sheet->cells, cell);

	int width = column->width < column->widest ? width_of(cell.text) + 1 : 0;
	if (width <= column->widest)
		column->width = MAX(column->width, width);
}

/* The columns from `first` up to the next group. Returns their width. */
static int span_group(const Sheet *sheet, unsigned first, unsigned *end)
{
	int width = column_at(sheet, first)->width;

	for (*end = first + 1;
	     *end < sheet->columns->len && !column_at(sheet, *end)->group && !column_at(sheet, *end)->is_name; ++*end)
		width += column_at(sheet, *end)->width;
	return width;
}

static void fit_groups(Sheet *sheet)
{
	for (unsigned first = 0, end = 0; first < sheet->columns->len; first = end) {
		int width = span_group(sheet, first, &end);
		const char *title = column_at(sheet, first)->group;
		int missing = title ? width_of(title) + 1 - width : 0;
		if (missing > 0)
			column_at(sheet, sheet->layout == SHEET_RULED ? first : end - 1)->width += missing;
	}
}

static void put(Sheet *sheet, Cell cell, int width, bool to_right)
{
	static const char *const escapes[] = {
		[TINT_HOT] = "\033[31m",  [TINT_WARM] = "\033[33m", [TINT_GOOD] = "\033[32m",
		[TINT_FAINT] = "\033[2m", [TINT_TITLE] = "\033[1m",
	};
	int padding = MAX(width - 1 - width_of(cell.text), 0);
	bool tinted = sheet->colour && cell.tint != TINT_NONE;

	sheet->blanks += to_right ? padding : 0;
	if (*cell.text) {
		for (; sheet->blanks > 0; sheet->blanks--)
			g_string_append_c(sheet->buffer, ' ');
		g_string_append(sheet->buffer, tinted ? escapes[cell.tint] : "");
		g_string_append(sheet->buffer, cell.text);
		g_string_append(sheet->buffer, tinted ? "\033[0m" : "");
	}
	sheet->blanks += (to_right ? 0 : padding) + 1;
}

static bool is_ruled(const Sheet *sheet, const Column *column)
{
	return sheet->layout == SHEET_RULED && !column->is_name;
}

static void put_title(Sheet *sheet, const char *title, int width, bool ruled)
{
	put(sheet, (Cell){ title, TINT_TITLE }, width, ruled);
	if (ruled) {
		sheet->blanks--;
		put(sheet, (Cell){ "|", TINT_NONE }, 0, false);
		sheet->blanks = 0;
	}
}

static void end_line(Sheet *sheet, const char *indent, FILE *out)
{
	if (sheet->buffer->len)
		fprintf(out, "%s%s\n", indent, sheet->buffer->str);
	g_string_truncate(sheet->buffer, 0);
	sheet->blanks = 0;
}

static void print_rule(Sheet *sheet, const char *indent, int width, FILE *out)
{
	while (width-- > 0)
		g_string_append_c(sheet->buffer, '-');
	end_line(sheet, indent, out);
}

static void print_titles(Sheet *sheet, const char *indent, FILE *out)
{
	int ruled_width = 0;

	for (unsigned first = 0, end = 0; first < sheet->columns->len; first = end) {
		const Column *column = column_at(sheet, first);
		put_title(sheet, column->group ? column->group : "", span_group(sheet, first, &end),
			  is_ruled(sheet, column));
	}
	end_line(sheet, indent, out);
	for (unsigned i = 0; i < sheet->columns->len; i++) {
		const Column *column = column_at(sheet, i);
		put_title(sheet, column->title, column->width, is_ruled(sheet, column));
		ruled_width += is_ruled(sheet, column) ? column->width : 0;
	}
	end_line(sheet, indent, out);
	print_rule(sheet, indent, ruled_width, out);
}

void sheet_print(Sheet *sheet, FILE *out)
{
	fit_groups(sheet);
	g_string_truncate(sheet->buffer, 0);
	for (unsigned i = 0; i < sheet->lines->len && !ferror(out); i++) {
		const Line *line = &g_array_index(sheet->lines, Line, i);
		for (unsigned k = 0; k < line->cell_count; k++)
			put(sheet, g_array_index(sheet->cells, Cell, line->first_cell + k), column_at(sheet, k)->width,
			    is_ruled(sheet, column_at(sheet, k)));
		end_line(sheet, line->indent, out);
		if (line->kind == LINE_TITLES)
			print_titles(sheet, line->indent, out);
		else if (line->kind == LINE_RULE)
			print_rule(sheet, line->indent, RULE_WIDTH, out);
	}
}

void print_line(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *printable = text_printable(raw);
	fprintf(out, "%s\n", printable);
}
