/* Kosaraju's two searches, with a stack of our own, since a path may be as long as the graph. */
#include "libutil/graph.h"

#include <glib.h>
#include <stdbool.h>

#define NONE UINT32_MAX

typedef struct {
	const GraphEdge *edges;
	bool backwards;
	size_t *first; /* for each node, one more than the index of an edge that is not followed yet; or zero */
	size_t *next;  /* likewise for each edge */
	uint32_t *roots;
	uint32_t *path;
	uint32_t *finished;
	uint32_t finished_count;
} Search;

static Search search_new(uint32_t node_count, const GraphEdge *edges, size_t edge_count, bool backwards)
{
	Search search = {
		.edges = edges,
		.backwards = backwards,
		.first = g_new0(size_t, node_count),
		.next = g_new(size_t, edge_count),
		.roots = g_new(uint32_t, node_count),
		.path = g_new(uint32_t, node_count),
		.finished = g_new0(uint32_t, node_count),
	};

	for (uint32_t node = 0; node < node_count; node++)
		search.roots[node] = NONE;
	for (size_t i = 0; i < edge_count; i++) {
		uint32_t node = backwards ? edges[i].to : edges[i].from;
		search.next[i] = search.first[node];
		search.first[node] = i + 1;
	}
	return search;
}

static void search_clear(Search *search)
{
	g_free(search->first);
	g_free(search->next);
	g_free(search->roots);
	g_free(search->path);
	g_free(search->finished);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static void search_from(Search *search, uint32_t root)
{
	uint32_t depth = 0;

	if (search->roots[root] != NONE)
		return;
	search->roots[root] = search->path[depth++] = root;
	while (depth) {
		uint32_t node = search->path[depth - 1];
		size_t edge = search->first[node];
		if (!edge--) {
			search->finished[search->finished_count++] = search->path[--depth];
			continue;
		}
		search->first[node] = search->next[edge];

		uint32_t reached = search->backwards ? search->edges[edge].from : search->edges[edge].to;
		if (search->roots[reached] == NONE) {
			search->roots[reached] = root;
			search->path[depth++] = reached;
		}
	}
}

uint32_t *graph_components(uint32_t node_count, const GraphEdge *edges, size_t edge_count)
{
	g_auto(Search) forwards = search_new(node_count, edges, edge_count, false);
	g_auto(Search) backwards = search_new(node_count, edges, edge_count, true);

	for (uint32_t node = 0; node < node_count; node++)
		search_from(&forwards, node);
	for (uint32_t i = node_count; i-- > 0;)
		search_from(&backwards, forwards.finished[i]);
	return g_steal_pointer(&backwards.roots);
}
