/* A profile as opreport sees it: entries of an application and an image, and perhaps a symbol, with a count in each
 * class. The classes are the combinations of event, CPU and thread that were recorded apart and not merged. */
#pragma once

#include "report/query/table.h"

#define ALL (-1)

typedef struct {
	int event;
	int32_t cpu; /* each of these is ALL unless it is kept apart */
	int32_t pid;
	int32_t tid;
	SampleSums total;
} Class;

typedef enum {
	AXIS_EVENT,
	AXIS_CPU,
	AXIS_PID,
	AXIS_TID,
} Axis;

typedef struct entry {
	const Row *row;
	const char *application; /* a path */
	bool dependent;          /* its image is not the application */
	GPtrArray *details;      /* the entries by address, ascending; each list is NULL unless it was asked for */
	GPtrArray *callers;      /* entries whose sums are those of the arc */
	GPtrArray *callees;
	const struct entry *other_end; /* of an arc: the function's own entry */
	SampleSums sums[];             /* for each class */
} Entry;

typedef struct {
	unsigned separate; /* SEPARATE_LIB, SEPARATE_CPU */
	bool pids;         /* keep processes apart */
	bool tids;
	bool threads_as_entries; /* rather than as classes */
	bool symbols;
	bool details;
	bool calls;
	int event; /* or ALL */
} ModelRequest;

typedef struct {
	Profile *profile;
	GArray *classes;
	GPtrArray *entries;
	GPtrArray *tables;
} Model;

/* Fails where nothing is selected. */
Model *model_build(Profile *profile, const ModelRequest *request, GError **error);

/* Accepts NULL. */
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

static inline Class *model_class(const Model *model, size_t index)
{
	return &g_array_index(model->classes, Class, index);
}

/* The one way in which the classes differ. Fails, with advice, where there are several. */
bool model_axis(const Model *model, Axis *axis, GError **error);

/* An entry like this one with no samples. Free it with entry_free. */
Entry *entry_new_like(const Model *model, const Entry *like);
void entry_add(const Model *model, Entry *sum, const Entry *more);
void entry_free(Entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_free)
