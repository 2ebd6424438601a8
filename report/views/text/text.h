/* Reports as text. */
#pragma once

#include "report/views/view.h"

/* The header, the body that the view's kind calls for, and the footer. */
void text_print(const View *view, FILE *out);

/* The bodies. */
void text_print_table(const View *view, FILE *out);
void text_print_per_cpu(const View *view, FILE *out);
void text_print_call_graph(const View *view, FILE *out);
void text_print_tree(const View *view, FILE *out);
void text_print_quality(const View *view, FILE *out);
