#include "lib/predict/graph.h"

static const double TOLERANCE = 1e-4;

/* A handful is usual. Stopping early still gives a real cycle, and bounds the time. */
enum { ROUNDS_MAX = 48, NO_WAITER = UINT16_MAX };

static double potential_through(const struct graph *graph, const struct edge *edge, double ratio)
{
    return graph->nodes[edge->from].potential + edge->cycles - ratio * edge->distance;
}

static double cycle_ratio(const struct graph *graph, size_t start)
{
    double cycles = 0;
    unsigned distance = 0;
    size_t at = start;

    do {
        const struct edge *edge = &graph->edges[graph->nodes[at].chosen];

        cycles += edge->cycles;
        distance += edge->distance;
        at = edge->from;
    } while (at != start);
    return cycles / distance;
}

/* Follows chosen edges to a known node or round a cycle, and values the nodes on the way back. */
static size_t evaluate_from(const struct graph *graph, size_t start, uint32_t first_visit)
{
    struct node *nodes = graph->nodes;
    uint32_t visit = first_visit + (uint32_t)start;
    size_t last = NO_WAITER;
    size_t at = start;

    for (; nodes[at].visit < first_visit && nodes[at].chosen != GRAPH_NO_EDGE;
         at = graph->edges[nodes[at].chosen].from) {
        nodes[at].visit = visit;
        nodes[at].waiter = (uint16_t)last;
        last = at;
    }

    size_t closed = nodes[at].visit == visit ? at : NO_WAITER;
    if (closed != NO_WAITER)
        nodes[at].ratio = cycle_ratio(graph, at);
    for (double ratio = nodes[at].ratio; last != NO_WAITER; last = nodes[last].waiter) {
        nodes[last].ratio = ratio;
        if (last != closed)
            nodes[last].potential =
                potential_through(graph, &graph->edges[nodes[last].chosen], ratio);
    }
    return closed;
}

/* Leads each node to a slower cycle, or else by a longer way to its own. */
static bool improve(const struct graph *graph)
{
    bool changed = false;

    for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        for (uint32_t i = node->first_edge; i < node[1].first_edge; i++) {
            double ratio = graph->nodes[graph->edges[i].from].ratio;
            double potential = potential_through(graph, &graph->edges[i], ratio);

            if (ratio > node->ratio + TOLERANCE ||
                (ratio > node->ratio - TOLERANCE && potential > node->potential + TOLERANCE)) {
                node->chosen = i;
                node->ratio = ratio;
                node->potential = potential;
                changed = true;
            }
        }
    }
    return changed;
}

double graph_slowest_cycle(const struct graph *graph, size_t *critical)
{
    double slowest = 0;

    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i] = (struct node){graph->nodes[i].first_edge, .chosen = GRAPH_NO_EDGE};
    for (uint32_t round = 0; round < ROUNDS_MAX && improve(graph); round++) {
        slowest = 0;
        for (size_t i = 0; i < graph->count; i++) {
            size_t closed = evaluate_from(graph, i, 1 + round * (uint32_t)graph->count);

            if (closed != NO_WAITER && graph->nodes[closed].ratio > slowest) {
                slowest = graph->nodes[closed].ratio;
                *critical = closed;
            }
        }
    }
    return slowest;
}
