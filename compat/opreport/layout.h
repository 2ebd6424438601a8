/* opreport's layouts, as old scripts parse them. */
#pragma once

#include <stdio.h>

#include "compat/opreport/model.h"

typedef enum {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APPLICATION,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_ADDRESS,
	SORT_KEY_COUNT,
} SortKey;

/* The flags are ints for popt. */
typedef struct {
	int symbols;
	int details;
	int callgraph;
	int debug_info;
	int long_names;
	int no_header;
	int reverse;
	int accumulated;
	int show_address;
	int global_percent;
	double threshold;
	size_t sort_count;
	SortKey sort[SORT_KEY_COUNT]; /* those that were asked for */
} Layout;

/* The lines that name the CPU, the events and the columns. */
void layout_preamble(const Model *model, Axis axis, FILE *out);

void layout_summary(const Model *model, Axis axis, const Layout *layout, FILE *out);

/* With details or as a call graph, where the model has those. old makes it a differential, and may be NULL. */
void layout_symbols(const Model *model, const Model *old, const Layout *layout, FILE *out);

/* A path, or its base name. */
const char *layout_path(const Layout *layout, const char *path);

/* Puts entries by symbol in the layout's order. */
void layout_sort(Profile *profile, const Layout *layout, GPtrArray *entries);

/* Whether any class's percentage of the totals reaches the threshold. NULL stands for the model's own totals. */
bool layout_passes(const Model *model, const Layout *layout, const Entry *entry, const Entry *totals);
