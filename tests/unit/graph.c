/* The slowest cycle of random graphs, against running them for many repetitions. */
#include "lib/predict/graph.h"

#include <math.h>

#include "lib/base/random.h"
#include "tests/unit/unit.h"

/* The growth is periodic, and SPAN is a multiple of every likely period. */
enum { NODES_MAX = 10, EDGES_EACH = 3, DISTANCE_MAX = 2, SPAN = 2520, GRAPHS = 300 };

static uint64_t random_state = 1;

static unsigned below(size_t limit)
{
    return (unsigned)(random_next(&random_state) % limit);
}

static void fill(struct graph *graph)
{
    uint32_t count = 0;

    graph->count = 1 + below(NODES_MAX);
    for (size_t i = 0; i < graph->count; i++) {
        graph->nodes[i].first_edge = count;
        for (unsigned left = below(EDGES_EACH + 1); left > 0; left--) {
            uint16_t from = (uint16_t)below(graph->count);

            graph->edges[count++] = (struct edge){
                from, (uint16_t)(from < i ? below(2) : 1 + below(DISTANCE_MAX)), (float)below(6)};
        }
    }
    graph->nodes[graph->count].first_edge = count;
}

static double run(const struct graph *graph)
{
    static double ready[2 * SPAN + 1][NODES_MAX];
    double growth = 0;

    for (size_t now = DISTANCE_MAX; now < COUNT(ready); now++) {
        for (size_t i = 0; i < graph->count; i++) {
            ready[now][i] = 0;
            for (const struct edge *edge = &graph->edges[graph->nodes[i].first_edge];
                 edge < &graph->edges[graph->nodes[i + 1].first_edge]; edge++)
                ready[now][i] =
                    fmax(ready[now][i], ready[now - edge->distance][edge->from] + edge->cycles);
        }
    }
    for (size_t i = 0; i < graph->count; i++)
        growth = fmax(growth, (ready[COUNT(ready) - 1][i] - ready[SPAN][i]) / SPAN);
    return growth;
}

START_TEST(the_slowest_cycle_sets_the_pace)
{
    struct node nodes[NODES_MAX + 1];
    struct edge edges[NODES_MAX * EDGES_EACH];
    struct graph graph = {.nodes = nodes, .edges = edges};

    for (size_t i = 0; i < GRAPHS; i++) {
        size_t critical = 0;

        fill(&graph);
        double pace = graph_slowest_cycle(&graph, &critical);
        ck_assert_double_eq_tol(pace, run(&graph), 0.005);
        if (pace == 0)
            continue;

        double slack = 0;
        size_t at = critical;
        do {
            const struct edge *edge = &edges[nodes[at].chosen];

            slack += edge->cycles - pace * edge->distance;
            at = edge->from;
        } while (at != critical);
        ck_assert_double_eq_tol(slack, 0, 1e-6);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_slowest_cycle_sets_the_pace);
}
