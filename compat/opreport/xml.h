/* opreport --xml, in schema 3.1. */
#pragma once

#include "compat/opreport/layout.h"
#include "compat/reading.h"

/* title: the command line. by_thread: the model has threads as entries. */
void xml_print(const Model *model, const Layout *layout, const Reading *reading, const char *title, bool by_thread,
	       FILE *out);
