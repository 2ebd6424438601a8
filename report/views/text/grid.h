/* Text in aligned columns, in oprofile's two layouts. Cells are made printable here. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct grid Grid;

typedef enum {
	GRID_RULED, /* figures to the right, titles that end in |, and a rule under them */
	GRID_PLAIN, /* everything to the left */
} GridLayout;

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

Grid *grid_new(GridLayout layout, bool colour);

/* Accepts NULL. */
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

GridLayout grid_layout(const Grid *grid);

/* Add all columns before any row. */
void grid_add_column(Grid *grid, Column column);

/* Each of these begins a line. indent is put before it, and must outlive the grid. */
void grid_add_titles(Grid *grid, const char *indent);
void grid_add_row(Grid *grid, const char *indent);
void grid_add_rule(Grid *grid);

/* The next cell of the row. */
void grid_cell(Grid *grid, Tint tint, const char *format, ...) G_GNUC_PRINTF(3, 4);

void grid_print(Grid *grid, FILE *out);

/* A line of its own, made printable. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
