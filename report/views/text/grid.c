#include "report/views/text/grid.h"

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

struct grid {
	GridLayout layout;
	bool colour;
	GArray *columns;
	GArray *lines;
	GArray *cells;
	GStringChunk *texts;
	GString *buffer;
	int blanks; /* that are owed to the buffer, if anything follows on the line */
};

Grid *grid_new(GridLayout layout, bool colour)
{
	Grid *grid = g_new(Grid, 1);

	*grid = (Grid){
		.layout = layout,
		.colour = colour,
		.columns = g_array_new(FALSE, FALSE, sizeof(Column)),
		.lines = g_array_new(FALSE, FALSE, sizeof(Line)),
		.cells = g_array_new(FALSE, FALSE, sizeof(Cell)),
		.texts = g_string_chunk_new(1 << 16),
		.buffer = g_string_new(NULL),
	};
	return grid;
}

void grid_free(Grid *grid)
{
	if (!grid)
		return;
	g_array_unref(grid->columns);
	g_array_unref(grid->lines);
	g_array_unref(grid->cells);
	g_string_chunk_free(grid->texts);
	g_string_free(grid->buffer, TRUE);
	g_free(grid);
}

GridLayout grid_layout(const Grid *grid)
{
	return grid->layout;
}

static bool is_plain_ascii(const char *text)
{
	while (g_ascii_isprint(*text))
		text++;
	return !*text;
}

static const char *keep(Grid *grid, const char *text)
{
	g_autofree char *printable = text && !is_plain_ascii(text) ? text_printable(text) : NULL;

	return text ? g_string_chunk_insert(grid->texts, printable ? printable : text) : NULL;
}

static int width_of(const char *text)
{
	int width = 0;

	for (; g_ascii_isprint(*text); text++)
		width++;
	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);
		width += c < 0x80 ? 1 : g_unichar_iswide(c) + !g_unichar_iszerowidth(c);
	}
	return width;
}

static Column *column_at(const Grid *grid, unsigned index)
{
	return &g_array_index(grid->columns, Column, index);
}

void grid_add_column(Grid *grid, Column column)
{
	column.group = keep(grid, column.group);
	column.title = keep(grid, column.title ? column.title : "");
	column.width = MAX(column.width, width_of(column.title) + 1);
	g_array_append_val(grid->columns, column);
}

static void add_line(Grid *grid, LineKind kind, const char *indent)
{
	g_array_append_val(grid->lines, ((Line){ kind, indent, grid->cells->len, 0 }));
}

void grid_add_titles(Grid *grid, const char *indent)
{
	add_line(grid, LINE_TITLES, indent);
}

void grid_add_row(Grid *grid, const char *indent)
{
	add_line(grid, LINE_ROW, indent);
}

void grid_add_rule(Grid *grid)
{
	add_line(grid, LINE_RULE, "");
}

void grid_cell(Grid *grid, Tint tint, const char *format, ...)
{
	Column *column = column_at(grid, g_array_index(grid->lines, Line, grid->lines->len - 1).cell_count++);
	va_list arguments;

	/* Most cells are ready-made text, and formatting would be the main cost of a long table. */
	va_start(arguments, format);
	g_autofree char *formatted = strcmp(format, "%s") == 0 ? NULL : g_strdup_vprintf(format, arguments);
	Cell cell = { keep(grid, formatted ? formatted : va_arg(arguments, const char *)), tint };
	va_end(arguments);
	g_array_append_val(grid->cells, cell);

	int width = column->width < column->widest ? width_of(cell.text) + 1 : 0;
	if (width <= column->widest)
		column->width = MAX(column->width, width);
}

/* The columns from `first` up to the next group. Returns their width. */
static int span_group(const Grid *grid, unsigned first, unsigned *end)
{
	int width = column_at(grid, first)->width;

	for (*end = first + 1;
	     *end < grid->columns->len && !column_at(grid, *end)->group && !column_at(grid, *end)->is_name; ++*end)
		width += column_at(grid, *end)->width;
	return width;
}

static void fit_groups(Grid *grid)
{
	for (unsigned first = 0, end = 0; first < grid->columns->len; first = end) {
		int width = span_group(grid, first, &end);
		const char *title = column_at(grid, first)->group;
		int missing = title ? width_of(title) + 1 - width : 0;
		if (missing > 0)
			column_at(grid, grid->layout == GRID_RULED ? first : end - 1)->width += missing;
	}
}

static void put(Grid *grid, Cell cell, int width, bool to_right)
{
	static const char *const escapes[] = {
		[TINT_HOT] = "\033[31m",  [TINT_WARM] = "\033[33m", [TINT_GOOD] = "\033[32m",
		[TINT_FAINT] = "\033[2m", [TINT_TITLE] = "\033[1m",
	};
	int padding = MAX(width - 1 - width_of(cell.text), 0);
	bool tinted = grid->colour && cell.tint != TINT_NONE;

	grid->blanks += to_right ? padding : 0;
	if (*cell.text) {
		for (; grid->blanks > 0; grid->blanks--)
			g_string_append_c(grid->buffer, ' ');
		g_string_append(grid->buffer, tinted ? escapes[cell.tint] : "");
		g_string_append(grid->buffer, cell.text);
		g_string_append(grid->buffer, tinted ? "\033[0m" : "");
	}
	grid->blanks += (to_right ? 0 : padding) + 1;
}

static bool is_ruled(const Grid *grid, const Column *column)
{
	return grid->layout == GRID_RULED && !column->is_name;
}

static void put_title(Grid *grid, const char *title, int width, bool ruled)
{
	put(grid, (Cell){ title, TINT_TITLE }, width, ruled);
	if (ruled) {
		grid->blanks--;
		put(grid, (Cell){ "|", TINT_NONE }, 0, false);
		grid->blanks = 0;
	}
}

static void end_line(Grid *grid, const char *indent, FILE *out)
{
	if (grid->buffer->len)
		fprintf(out, "%s%s\n", indent, grid->buffer->str);
	g_string_truncate(grid->buffer, 0);
	grid->blanks = 0;
}

static void print_rule(Grid *grid, const char *indent, int width, FILE *out)
{
	while (width-- > 0)
		g_string_append_c(grid->buffer, '-');
	end_line(grid, indent, out);
}

static void print_titles(Grid *grid, const char *indent, FILE *out)
{
	int ruled_width = 0;

	for (unsigned first = 0, end = 0; first < grid->columns->len; first = end) {
		const Column *column = column_at(grid, first);
		put_title(grid, column->group ? column->group : "", span_group(grid, first, &end),
			  is_ruled(grid, column));
	}
	end_line(grid, indent, out);
	for (unsigned i = 0; i < grid->columns->len; i++) {
		const Column *column = column_at(grid, i);
		put_title(grid, column->title, column->width, is_ruled(grid, column));
		ruled_width += is_ruled(grid, column) ? column->width : 0;
	}
	end_line(grid, indent, out);
	print_rule(grid, indent, ruled_width, out);
}

void grid_print(Grid *grid, FILE *out)
{
	fit_groups(grid);
	for (unsigned i = 0; i < grid->lines->len && !ferror(out); i++) {
		const Line *line = &g_array_index(grid->lines, Line, i);
		for (unsigned k = 0; k < line->cell_count; k++)
			put(grid, g_array_index(grid->cells, Cell, line->first_cell + k), column_at(grid, k)->width,
			    is_ruled(grid, column_at(grid, k)));
		end_line(grid, line->indent, out);
		if (line->kind == LINE_TITLES)
			print_titles(grid, line->indent, out);
		else if (line->kind == LINE_RULE)
			print_rule(grid, line->indent, RULE_WIDTH, out);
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
