/* AnnotationSections as text and as JSON. */
#pragma once

#include <stdio.h>

#include "report/annotate/annotation.h"

void annotation_print_text(Annotator *annotator, const GPtrArray *sections, FILE *out);
void annotation_print_json(Annotator *annotator, const GPtrArray *sections, FILE *out);
