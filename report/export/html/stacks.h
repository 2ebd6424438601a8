/* A StackTree as the page's `stacks`. */
#pragma once

#include "libutil/json.h"
#include "report/export/stack_tree.h"

/* A tree whose stacks have samples and counts in so many columns. */
StackTree *page_tree_new(TreeOptions options, size_t columns);

void page_tree_add(StackTree *tree, Profile *profile, const ProfileSample *sample, size_t column);

/* Adds `stacks` to the holder, and returns its frames, borrowed. recorded: whether callers were. */
json_object *page_set_stacks(json_object *holder, const StackTree *tree, size_t columns, bool recorded);
