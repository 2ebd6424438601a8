/* A comparison as an HTML page, with a differential flame graph. */
#pragma once

#include "report/diff/diff.h"

/* The diff must be by image and symbol. A path of NULL or "-" is standard output. */
bool export_diff_html(const Diff *diff, const char *path, GError **error);
