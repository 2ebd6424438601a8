/* All that one run of annotate shows: which functions, and the listings for them. */
#pragma once

#include "report/annotate/listing.h"

typedef enum {
	SHOW_BEST = 0, /* source where there is some, else instructions */
	SHOW_SOURCE = 1 << 0,
	SHOW_ASSEMBLY = 1 << 1, /* with SHOW_SOURCE, each run of instructions under its line */
} AnnotationShow;

/* Functions share a source listing, since they may share a file. Each has its own listing of instructions. */
typedef struct {
	GPtrArray *functions; /* SampledFunction */
	Listing *listing;
} AnnotationSection;

/* The SampledFunctions that one of the NULL-terminated names or globs means, hottest first. Fails, with the nearest
 * names, if one means none. */
GPtrArray *annotation_choose_named(Annotator *annotator, const char *const *names, GError **error);

/* Those that have at least that percentage of an event's samples, and in any case the hottest that has bounds. */
GPtrArray *annotation_choose_hottest(Annotator *annotator, double percent);
bool annotation_parse_threshold(const char *text, double *percent, GError **error);

/* AnnotationSections. A function that cannot be shown gets a warning; if none can, the first reason is the error. */
GPtrArray *annotation_build(Annotator *annotator, const GPtrArray *functions, AnnotationShow show, GError **error);
