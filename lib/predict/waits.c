/*
 * How much latency a core must hide. The block is issued at the pace of its bound, and each
 * instruction starts as soon as its inputs are ready. By Little's law, the sum of their times in
 * flight shows how full the core's schedulers would get.
 */
#include <math.h>
#include <stdlib.h>

#include "lib/predict/correction.h"
#include "lib/predict/stages.h"

/* Enough for the chains between repetitions to reach their pace. */
enum { REPETITIONS = 4 };

/* The entries of a usual scheduler, which bring a sum to the scale of the other demands. */
static const float SCHEDULER_ENTRIES = 32;

static float later(float a, float b)
{
    return a > b ? a : b;
}

/* Sets when each of its results is ready, and returns the last of those times. */
static float run_step(const struct graph *graph, const struct step *step, size_t end, float issued,
                      float *ready)
{
    float done = issued;

    for (size_t node = step->first_node; node < end; node++) {
        float time = issued + step->latency;

        for (const struct edge *edge = &graph->edges[graph->nodes[node].first_edge];
             edge < &graph->edges[graph->nodes[node + 1].first_edge]; edge++)
            if (edge->distance == 0 || (edge->distance == 1 && edge->from >= node))
                time = later(time,
                             ready[edge->from] + (step->stores && !step->loads ? 1 : edge->cycles));
        done = later(done, ready[node] = time);
    }
    return done;
}

bool stage_waits(struct analysis *analysis)
{
    const struct step *last = &analysis->steps[analysis->step_count - 1];
    float *ready = calloc(analysis->graph.count + 1, sizeof *ready);
    float *demands = analysis->demands;
    float pace = correction_bound(demands) / (float)analysis->step_count;
    float now = 0;

    if (!ready)
        return false;
    for (int left = REPETITIONS; left-- > 0;) {
        for (const struct step *step = analysis->steps; step <= last; step++) {
            size_t end = step < last ? step[1].first_node : analysis->graph.count;
            float cycles = run_step(&analysis->graph, step, end, now, ready) - now;

            now += pace;
            if (left > 0)
                continue;
            demands[DEMAND_DEPTH] = later(demands[DEMAND_DEPTH], cycles);
            demands[step->instruction->vector_bytes ? DEMAND_VECTOR_WAIT : DEMAND_GENERAL_WAIT] +=
                cycles / SCHEDULER_ENTRIES;
            demands[DEMAND_MEMORY_WAIT] +=
                step->loads || step->stores ? cycles / SCHEDULER_ENTRIES : 0;
        }
    }
    free(ready);
    return true;
}
