/*
 * How much latency a core must hide. The block is issued at the pace of its busiest units, and each
 * instruction starts as soon as its inputs are ready. That is simulated with instruction windows of
 * three sizes, and with no limit, where the waits show how full the schedulers would get.
 */
#include <stdlib.h>

#include "lib/predict/stages.h"

enum { LANES = 4, UNLIMITED = LANES - 1, WINDOW_MAX = 128, STEPS_FEWEST = 256 };

static const size_t windows[UNLIMITED] = {WINDOW_MAX / 4, WINDOW_MAX / 2, WINDOW_MAX};

/* The entries of a usual scheduler, which brings a sum of waits to the scale of the other demands. */
static const float SCHEDULER_ENTRIES = 32;

struct times {
    float lanes[LANES];
};

struct simulation {
    struct analysis *analysis;
    struct times *ready; /* for each node */
    struct times retired[WINDOW_MAX];
    struct times issue, last, pace;
    size_t issued;
};

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static void wait_for(struct times *times, const struct times *other, float delay)
{
    for (size_t lane = 0; lane < LANES; lane++)
        times->lanes[lane] = larger(times->lanes[lane], other->lanes[lane] + delay);
}

/* Returns how long it was in flight with no limit. */
static float run_step(struct simulation *simulation, const struct step *step, size_t end)
{
    const struct graph *graph = &simulation->analysis->graph;
    struct times *issue = &simulation->issue;
    struct times done;

    for (size_t lane = 0; lane < LANES; lane++)
        issue->lanes[lane] += simulation->pace.lanes[lane];
    for (size_t lane = 0; lane < UNLIMITED; lane++)
        issue->lanes[lane] = larger(issue->lanes[lane], simulation->retired[(simulation->issued - windows[lane]) % WINDOW_MAX].lanes[lane]);
    done = *issue;
    for (size_t node = step->first_node; node < end; node++) {
        struct times ready = *issue;

        wait_for(&ready, issue, step->latency);
        for (const struct edge *edge = &graph->edges[graph->nodes[node].first_edge];
             edge < &graph->edges[graph->nodes[node + 1].first_edge]; edge++)
            if (edge->distance == (edge->from >= step->first_node) && (edge->from < step->first_node || edge->from >= node))
                wait_for(&ready, &simulation->ready[edge->from], step->stores && !step->loads ? 1 : edge->cycles);
        simulation->ready[node] = ready;
        wait_for(&done, &ready, 0);
    }
    wait_for(&simulation->last, &done, 0);
    simulation->retired[simulation->issued++ % WINDOW_MAX] = simulation->last;
    return done.lanes[UNLIMITED] - issue->lanes[UNLIMITED];
}

static void run_repetition(struct simulation *simulation, bool counts)
{
    struct analysis *analysis = simulation->analysis;
    const struct step *last = &analysis->steps[analysis->step_count - 1];
    float *demands = analysis->demands;

    for (const struct step *step = analysis->steps; step <= last; step++) {
        float cycles = run_step(simulation, step, step < last ? step[1].first_node : analysis->graph.count);

        if (!counts)
            continue;
        demands[DEMAND_DEPTH] = larger(demands[DEMAND_DEPTH], cycles);
        demands[step->instruction->vector_bytes ? DEMAND_VECTOR_WAIT : DEMAND_GENERAL_WAIT] += cycles / SCHEDULER_ENTRIES;
        demands[DEMAND_MEMORY_WAIT] += step->loads || step->stores ? cycles / SCHEDULER_ENTRIES : 0;
    }
}

bool stage_windows(struct analysis *analysis)
{
    struct simulation simulation = {.analysis = analysis, .ready = calloc(analysis->graph.count + 1, sizeof(struct times))};
    size_t half = (STEPS_FEWEST / 2 + analysis->step_count - 1) / analysis->step_count;
    float *demands = analysis->demands;

    if (!simulation.ready)
        return false;
    for (size_t lane = 0; lane < LANES; lane++)
        simulation.pace.lanes[lane] = larger(demands[DEMAND_BUSIEST], demands[DEMAND_CHAIN]) / (float)analysis->step_count;
    for (size_t i = 0; i < half; i++)
        run_repetition(&simulation, false);

    struct times middle = simulation.last;
    for (size_t i = 0; i < half; i++)
        run_repetition(&simulation, i == half - 1);
    for (size_t lane = 0; lane < UNLIMITED; lane++)
        demands[DEMAND_SMALL_WINDOW + lane] = (simulation.last.lanes[lane] - middle.lanes[lane]) / (float)half;
    free(simulation.ready);
    return true;
}
