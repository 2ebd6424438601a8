/* Who calls whom among the rows of an inclusive table. Free these before the table. */
#pragma once

#include "report/query/table.h"

typedef struct {
	const Row *caller;
	const Row *callee;
	uint64_t calls;    /* where simulated */
	uint64_t stamp;    /* of the last stack that it was counted for */
	SampleSums sums[]; /* for each event: the stacks that hold the pair, or the simulated cost of the calls */
} Call;

typedef struct call_graph CallGraph;

CallGraph *call_graph_build(Table *table, GError **error);

/* Accepts NULL. */
void call_graph_free(CallGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallGraph, call_graph_free)

/* Calls, heaviest first. Never NULL. */
const GPtrArray *call_graph_callers(const CallGraph *graph, const Row *row);
const GPtrArray *call_graph_callees(const CallGraph *graph, const Row *row);

typedef struct call_node {
	const Row *row; /* NULL at the root, and for the node that stands for callers that were cut off */
	const struct call_node *parent;
	struct call_node *first_child; /* the heaviest */
	struct call_node *next_sibling;
	SampleSums *self; /* in an inverted tree, those whose stacks end here */
	SampleSums inclusive[];
} CallNode;

typedef struct call_tree CallTree;

/* Callees under their callers, from the outermost function or the one under --focus. Inverted, callers under their
 * callees. Needs stacks. */
CallTree *call_tree_build(Table *table, bool inverted, GError **error);
const CallNode *call_tree_root(const CallTree *tree);

/* Accepts NULL. */
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)
