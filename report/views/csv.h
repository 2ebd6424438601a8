/* CSV is the "rows" of a JSON report, flattened, so that the two cannot disagree. */
#pragma once

#include <stdio.h>

#include "libutil/json.h"

/* An array of numbers becomes a column for each of the document's "events", and one of ratios three for each. A row's
 * "details", "callers" and "callees" follow it as rows of their own, marked in a column named "part". */
void csv_print(json_object *document, bool titles, FILE *out);
