#include "lib/timing/stopwatch.h"

#include <math.h>

#include "lib/base/random.h"

static const double SAMPLE_COUNTER_STEPS = 300;

/* The cost of reading the counter cancels, but its jitter, which grows with it, does not. */
static const double SAMPLE_COUNTER_READS = 100;

static const uint64_t TRIPS_MAX = UINT64_C(1) << 32;

enum { SIZING_TRIES = 3 };

double stopwatch_shortest_ns(const struct stopwatch *stopwatch)
{
    return fmax(SAMPLE_COUNTER_STEPS * stopwatch->tick->resolution_ns,
                SAMPLE_COUNTER_READS * stopwatch->tick->read_ns);
}

double stopwatch_run_ns(const struct stopwatch *stopwatch, const struct kernel *kernel,
                        uint64_t trips)
{
    uint64_t start = tick_now(stopwatch->tick);

    kernel->run(kernel->context, trips);
    return tick_ns_since(stopwatch->tick, start);
}

/* Interruptions only add time, so the least of a few tries is right. */
uint64_t stopwatch_trips(const struct stopwatch *stopwatch, const struct kernel *kernel,
                         double wanted_ns)
{
    for (uint64_t trips = 1; trips < TRIPS_MAX; trips *= 4) {
        double ns = INFINITY;

        for (int i = 0; i < SIZING_TRIES && ns >= wanted_ns / 4; i++)
            ns = fmin(ns, stopwatch_run_ns(stopwatch, kernel, trips));
        if (ns >= wanted_ns / 4)
            return (uint64_t)fmax(2, ceil((double)trips * wanted_ns / ns));
    }
    return TRIPS_MAX;
}

bool stopwatch_has_grown(const struct stopwatch *stopwatch, double short_ns, double long_ns)
{
    return long_ns >= 1.5 * short_ns && long_ns >= 16 * stopwatch->tick->resolution_ns;
}

double stopwatch_step_ns(struct stopwatch *stopwatch, const struct kernel *kernel, uint64_t trips)
{
    /* Lengths vary, or a core can fall into the same accidental rhythm in every reading. */
    uint64_t base = 1 + random_next(&stopwatch->random) % (1 + trips / 8);
    uint64_t extra = trips + random_next(&stopwatch->random) % (1 + trips / 8);
    double short_ns = stopwatch_run_ns(stopwatch, kernel, base);
    double long_ns = stopwatch_run_ns(stopwatch, kernel, base + extra);

    /* The first short run also pays for what the last kernel left behind, such as queued stores. */
    short_ns = fmin(short_ns, stopwatch_run_ns(stopwatch, kernel, base));
    if (!stopwatch_has_grown(stopwatch, short_ns, long_ns))
        return 0;
    return (long_ns - short_ns) / ((double)extra * kernel->steps_per_trip);
}
