/* Source lines or instructions with their samples: what `thresh annotate`, the HTML page and `thresh top` show.
 * Every sample of the listed functions is in the sums of exactly one SOURCE, INSTRUCTION, GAP or UNPLACED line.
 * Text is raw: pass it through text_printable or json_text. */
#pragma once

#include "report/annotate/annotator.h"

typedef enum {
	LINE_FILE,        /* heads the lines of `file`, and has their sums over again */
	LINE_SOURCE,      /* line `number` of `file`; between instructions, it has no sums */
	LINE_INSTRUCTION, /* at `address`; with the source lines too, it has a file and number where they are known */
	LINE_GAP,         /* stands for `number` lines or instructions that are left out */
	LINE_UNPLACED,    /* samples with no source line, or outside the code; text says which */
} ListingLineKind;

typedef struct {
	ListingLineKind kind;
	const char *file; /* as the debug information names it */
	unsigned number;
	uint64_t address;    /* as linked */
	uint64_t offset;     /* as samples count it */
	char *text;          /* NULL where the source file is missing or too short */
	SampleSums *sums;    /* for each event; NULL where there are none */
	SampleSums *inlined; /* likewise: what functions that were inlined at this line have on their own lines */
	GPtrArray *arcs;     /* a simulator's SiteArcs that start here, or NULL */
	GPtrArray *starts;   /* the SampledFunctions that begin at this source line, or NULL */
} ListingLine;

typedef struct {
	GPtrArray *lines; /* ListingLine */
} Listing;

/* Source where the function has line numbers and one of its files can be read, else instructions, else bare line
 * numbers. Fails, saying why, where there is nothing to show. */
Listing *listing_of_function(Annotator *annotator, const SampledFunction *function, GError **error);

/* The lines of these SampledFunctions, file by file: first the file of the first, then by samples.
 * Fails where none of their samples has a line. */
Listing *listing_of_source(Annotator *annotator, const GPtrArray *functions, GError **error);

/* with_source puts each run of instructions under its source line. Fails where the code was not kept. */
Listing *listing_of_assembly(Annotator *annotator, const SampledFunction *function, bool with_source, GError **error);

/* Whether listing_of_source would have line numbers for the function, and whether it would have their text too. */
bool listing_has_lines(Annotator *annotator, const SampledFunction *function);
bool listing_has_source(Annotator *annotator, const SampledFunction *function);

/* Sets the error to why a function has no lines, and what to do. */
void listing_explain_no_lines(Annotator *annotator, const SampledFunction *function, GError **error);

/* Accepts NULL. */
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
