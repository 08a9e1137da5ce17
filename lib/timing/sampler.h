/*
 * The sampler: times kernels on a machine that others use too, without root or counters.
 *
 * A reading is the difference between a long and a short run, so that overheads cancel. It stands
 * between two gauges. Each gauge times a chain of adds, one cycle a step, which turns time into
 * cycles; and the two kernels that show whether the core was ours alone (solitude.h).
 * readings.h makes a result of the readings.
 *
 * Subjects are visited in rounds, so that a burst of noise costs each of them one reading. Between
 * visits the sampler waits for a quiet moment, and moves to another core when none comes.
 * Gauges and readings that began or ended on the wrong kind of core are dropped.
 */
#pragma once

#include "lib/timing/readings.h"
#include "lib/timing/tick.h"

typedef void kernel_fn(void *context, uint64_t trips);

struct kernel {
    kernel_fn *run;
    void *context;
    double steps_per_trip;
};

struct subject {
    struct kernel kernel;
    enum exposure exposure;
    double sample_ns; /* 0 for the shortest that the counter can time well */
    double warm_ns;   /* to run untimed before each reading */
    bool witnessed;   /* an odd rate counts only if the sampler's witness then runs at full speed */

    /* If set, a reading is one trip right after this call, less a run of no trips. */
    void (*before)(void *context);

    /* The sampler's own; zero at first. */
    uint64_t trips;
    unsigned visits, flat_visits, quiet_visits;
    unsigned stray_visits; /* on the wrong kind of core; not among the others */
    bool finished;
    unsigned finished_epoch;
    struct readings readings;
};

/* Nanoseconds a step of each of the sampler's three kernels. */
struct gauge {
    double cycle_ns, canary_ns, window_ns;
};

struct sampler {
    const struct tick *tick;
    struct subject chain, canary, window;
    /*
     * A core can be alone and still hold back wide arithmetic for seconds, to limit its current.
     * The witness is the hungriest kernel, whose true cost is a whole number of cycles or units.
     */
    struct subject witness;
    void (*move)(void *context); /* to another core of the same kind; may be NULL */
    /* Whether the kernel, run just now, was on the wrong kind of core; may be NULL. */
    bool (*strayed)(void *context, const struct kernel *kernel);
    void *move_context; /* for both */
    struct solitude solitude;

    /* The sampler's own. */
    struct gauge last_gauge;
    uint64_t last_alone;
    uint64_t random;
};

struct pace {
    double budget_ns;
    double spread_ns; /* if not 0, the first rounds take at least this long and change cores */
};

/* Watches the canary on each core in turn, to find its floor and let the clock ramp up. */
void sampler_survey(struct sampler *sampler, double duration_ns);

/* Returns when every subject is settled, or the budget is spent and each has had a few visits. */
void sampler_run(struct sampler *sampler, struct subject *subjects, size_t count, struct pace pace);

/* False if the kernel's time did not grow with its trip count, or it never ran in place. */
bool sampler_result(const struct sampler *sampler, const struct subject *subject,
                    struct result *result);
