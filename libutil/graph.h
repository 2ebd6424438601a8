/* Directed graphs whose nodes count from zero. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
	uint32_t from;
	uint32_t to;
} GraphEdge;

/* For each node, a node of its strongly connected component: the same one for all that can reach one another.
 * Free the array with g_free. */
uint32_t *graph_components(uint32_t node_count, const GraphEdge *edges, size_t edge_count);
