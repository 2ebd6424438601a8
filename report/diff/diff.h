/* Two sides of one or more runs each, compared row by row. */
#pragma once

#include "report/query/table.h"

typedef enum {
	VERDICT_NOISE,
	VERDICT_UP,
	VERDICT_DOWN,
} Verdict;

typedef enum {
	SIDE_BEFORE,
	SIDE_AFTER,
} Side;

typedef struct {
	const Row *row; /* from one of the runs that have it, for its names */
	double before;  /* the mean over the runs: an estimated count or a ratio. NAN where a ratio is unknown. */
	double after;
	double low; /* a 95% interval for after - before, not corrected for the number of rows */
	double high;
	double p_value; /* corrected for the number of rows */
	Verdict verdict;
} DiffRow;

/* One event or ratio. */
typedef struct {
	const char *name;
	bool is_ratio;
	bool is_time;
	DiffRow total; /* its row is NULL */
	size_t row_count;
	DiffRow *rows; /* changes first, and the largest of them first */
} DiffMeasure;

typedef struct {
	KeyList keys;
	GPtrArray *runs[2]; /* the Profiles of each Side */
	bool uses_spread;   /* there were repeated runs, so the noise between runs is accounted for */
	size_t measure_count;
	DiffMeasure *measures; /* the events that all runs have, then the ratios */
	GPtrArray *tables;
} Diff;

/* before, after: comma lists of sessions. spec: further words that apply to both, or NULL. */
Diff *diff_new(const QueryOptions *options, const char *before, const char *after, const char *const *spec,
	       const KeyList *keys, TableKind kind, GError **error);

/* Accepts NULL. */
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* The row of a function of any of the runs, in a diff by image and symbol; or NULL. */
const DiffRow *diff_find_function(const Diff *diff, size_t measure, const ProfileFunction *function);

const char *verdict_name(Verdict verdict);
