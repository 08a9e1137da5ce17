/* The dependencies of a repeated block, and the cycle among them that sets its pace. */
#pragma once

#include "lib/base/base.h"

/* A node is a value. It waits for `from`, as that was `distance` repetitions ago. */
struct edge {
    uint16_t from, distance;
    float cycles;
};

struct node {
    uint32_t first_edge; /* its edges end where the next node's start */

    /* The search's own. */
    uint32_t chosen;
    uint32_t visit;
    uint16_t waiter;
    double ratio, potential;
};

#define GRAPH_NO_EDGE UINT32_MAX

struct graph {
    struct node *nodes; /* one more than `count`, for the end of the edges */
    size_t count;
    struct edge *edges; /* one of distance 0 comes from an earlier node */
};

/*
 * The most cycles for each repetition of any cycle of edges, by Howard's policy iteration. If that
 * is above 0, *critical is a node on it, and each node's `chosen` edge leads around it.
 */
double graph_slowest_cycle(const struct graph *graph, size_t *critical);
