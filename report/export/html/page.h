/* The HTML page: the files of report/export/page/ around one JSON document, which page/profile.d.ts describes. */
#pragma once

#include <stdio.h>

#include "libutil/json.h"

void page_write(json_object *document, FILE *out);
