/* Text in aligned columns, in oprofile's two layouts. Cells are made printable here. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct sheet Sheet;

typedef enum {
	SHEET_RULED, /* figures to the right, titles that end in |, and a rule under them */
	SHEET_PLAIN, /* everything to the left */
} SheetLayout;

typedef enum {
	TINT_NONE,
	TINT_HOT,
	TINT_WARM,
	TINT_GOOD,
	TINT_FAINT,
	TINT_TITLE,
} Tint;

typedef struct {
	const char *group; /* a title above this column and those that follow with none; "" for a blank one */
	const char *title;
	int width;    /* with the blank that follows a cell */
	int widest;   /* to which it may grow to fit its cells; a longer cell pushes the rest right */
	bool is_name; /* to the left in either layout */
} Column;

Sheet *sheet_new(SheetLayout layout, bool colour);

/* Accepts NULL. */
void sheet_free(Sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

SheetLayout sheet_layout(const Sheet *sheet);

/* Add all columns before any row. */
void sheet_add_column(Sheet *sheet, Column column);

/* Each of these begins a line. indent is put before it, and must outlive the sheet. */
void sheet_add_titles(Sheet *sheet, const char *indent);
void sheet_add_row(Sheet *sheet, const char *indent);
void sheet_add_rule(Sheet *sheet);

/* The next cell of the row. */
void sheet_cell(Sheet *sheet, Tint tint, const char *format, ...) G_GNUC_PRINTF(3, 4);

void sheet_print(Sheet *sheet, FILE *out);

/* A line of its own, made printable. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
