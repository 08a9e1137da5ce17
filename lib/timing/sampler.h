/*
 * The sampler: times kernels on a machine that others use too, without root or counters.
 *
 * A reading is the difference between a long and a short run, so that overheads cancel. It stands
 * between two gauges. Each gauge times a chain of adds, one cycle a step, which turns time into
 * cycles; and the canary, which shows whether the core was ours alone (solitude.h). A result is the
 * low cluster of the readings taken alone. If there are too few of those, it is marked noisy.
 *
 * Subjects are visited in rounds, so that a burst of noise costs each of them one reading. Between
 * visits the sampler waits for a quiet moment, and moves to another core when none comes.
 */
#pragma once

#include "lib/timing/estimate.h"
#include "lib/timing/solitude.h"
#include "lib/timing/tick.h"

typedef void kernel_fn(void *context, uint64_t trips);

struct kernel {
    kernel_fn *run;
    void *context;
    double steps_per_trip;
};

/* What a neighbour does to a kernel. */
enum exposure {
    EXPOSURE_LATENCY,    /* little: a dependent chain leaves most issue slots free */
    EXPOSURE_THROUGHPUT, /* up to half its speed */
    EXPOSURE_SHARED,     /* the resource is shared by nature, so every reading counts */
};

enum { READINGS_MAX = 48 };

struct reading {
    double ns; /* per step */
    double cycle_ns;
    double canary_cycles; /* the worse of the two gauges */
};

struct subject {
    struct kernel kernel;
    enum exposure exposure;
    double sample_ns; /* 0 for the shortest that the counter can time well */
    double warm_ns;   /* to run untimed before each reading */
    bool witnessed;   /* a reading counts only if the sampler's witness ran at full speed too */

    /* The sampler's own; zero at first. */
    uint64_t trips;
    unsigned visits, flat_visits;
    double finished_at_floor;
    bool finished;
    size_t count;
    struct reading readings[READINGS_MAX];
};

struct result {
    struct estimate ns;     /* per step */
    struct estimate cycles; /* per step; zero for a shared resource */
};

struct gauge {
    double cycle_ns, canary_ns;
};

struct sampler {
    const struct tick *tick;
    struct subject chain, canary;
    /*
     * A core can be alone and still hold back wide arithmetic for seconds, to limit its current.
     * The witness is the hungriest kernel, whose true cost is a whole number of cycles or units.
     */
    struct subject witness;
    void (*move)(void *context); /* to another core of the same kind; may be NULL */
    void *move_context;
    struct solitude solitude;

    /* The sampler's own. */
    struct gauge last_gauge;
    uint64_t last_alone;
};

struct pace {
    double budget_ns;
    double spread_ns; /* if not 0, the first rounds take at least this long and change cores */
};

/* Watches the canary on each core in turn, to find its floor and let the clock ramp up. */
void sampler_survey(struct sampler *sampler, double duration_ns);

/* Returns when every subject is settled, or the budget is spent and each has had a few visits. */
void sampler_run(struct sampler *sampler, struct subject *subjects, size_t count, struct pace pace);

/* False if the kernel's time did not grow with its trip count. */
bool sampler_result(const struct sampler *sampler, const struct subject *subject,
                    struct result *result);
