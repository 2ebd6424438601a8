/* What the two kinds of listing share: making lines, and leaving out the cold ones. */
#pragma once

#include "report/annotate/listing.h"

Listing *listing_new(void);

ListingLine *line_new(ListingLineKind kind, const char *file, unsigned number, const char *text);
void line_free(ListingLine *line);

/* An array that owns its lines. */
GPtrArray *lines_new(void);

/* Makes *sums if need be. more may be NULL. */
void line_add_sums(const Annotator *annotator, SampleSums **sums, const SampleSums *more);

/* Its samples, and its arcs: calls alone for a source line. */
void line_add_site(const Annotator *annotator, ListingLine *line, const SampledSite *site);

/* Takes the lines, and appends those that are hot or near a hot one, with a gap for each run of the others.
 * `whole` is what a line must have a fair share of to be hot. */
void listing_append_hot(const Annotator *annotator, Listing *listing, GPtrArray *lines, const SampleSums *whole);

/* Takes the line, and appends it if it has samples. */
void listing_append_if_sampled(Listing *listing, ListingLine *line);
