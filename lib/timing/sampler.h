/*
 * The sampler: finds the cost of kernels in cycles, on a core whose sibling others use too, without
 * root or performance counters.
 *
 * The sibling may be idle for only a millisecond now and then. So the sampler sleeps, wakes to test
 * the core, and measures flat out for as long as the test passes. It visits the unsettled kernels
 * in turn, so that one kernel's readings come from different moments and cores. Where a core limits
 * dense work, it primes the core before it measures a throughput.
 *
 * The sampler only acts. contention.h and readings.h decide, from the readings alone.
 */
#pragma once

#include <stdio.h>

#include "lib/timing/readings.h"
#include "lib/timing/stopwatch.h"

/* A kernel to be measured. Release it with readings_free(). */
struct subject {
    const char *key; /* in recordings */
    struct kernel kernel;
    struct kernel control; /* if set, its time is subtracted from the kernel's */
    struct readings readings;
    double sample_ns;  /* 0 for the shortest that can be timed well */
    double warm_ns;    /* to run untimed first, if it has to fill a cache */
    double trip_ns;    /* if one trip is a sample by itself, about how long it takes; or 0 */
    size_t wide_bytes; /* its vectors, if so wide that a core may switch their units off; or 0 */
    unsigned samples;  /* of which a reading is the mean, if its speed differs by run; or 0 */

    /* If set, called before that warm-up to bring the kernel's data back into the caches. */
    void (*fill)(void *context);

    /* The sampler's own; zero at first. */
    uint64_t trips;
    unsigned visits, flat_visits, stray_visits;
    unsigned failures; /* visits in a row that began on an idle core and were not clean */
    bool varies;       /* its clean readings have not always been plain */
    struct judgement judgement;
};

/* What the sampler needs of the system. Tests simulate it. */
struct sampler_host {
    int (*move)(void *context); /* to another core of the same kind; returns its number */
    /* Whether the kernel, run just now, was on the wrong kind of core. */
    bool (*strayed)(void *context, const struct kernel *kernel);
    bool (*sleep)(void *context, double ns); /* false if the sampler is to stop waiting */
    double (*cpu_ns)(void *context);         /* that this thread has used */
    void *context;
};

struct sampler {
    struct stopwatch stopwatch;
    struct sampler_host host;
    struct kernel chain, nops, window; /* as struct calibration describes them */
    struct kernel dense;               /* likewise; may be left unset */
    struct kernel other_nops;          /* as many, of another length; if set, the faster are used */
    struct contention contention;
    bool roams;           /* the system may move the thread to a narrower kind of core */
    bool bulk;            /* the subjects come by the thousand, and are measured only once */
    double spare_share;   /* of the subjects, that a run may leave unsettled without waiting */
    double waiting_share; /* of a core, that waiting may use; 0 for next to none */
    double cutoff_ms;     /* no reading is begun that would end after this; 0 for no such time */
    FILE *recording;      /* gets every reading; may be NULL */

    /* The sampler's own. */
    double origin_ms;
    uint64_t origin;
    int cpu;
    double sample_ns;
    uint64_t chain_trips, nop_trips, window_trips, dense_trips;
    unsigned learning_tries;    /* primings that were to learn the dense kernel's baseline */
    bool nops_swapped;          /* `nops` and `other_nops` have changed places */
    double best_nops_ns[2];     /* the shortest run of each, in their first order */
    unsigned idle_polls;        /* that found the core idle while the no-ops were compared */
    unsigned narrow_polls;      /* in a row, that looked like a narrower kind of core */
    double narrow_nop_cycles;   /* at the first of those */
    struct calibration last;    /* all 0 if it is out of date */
    const struct subject *warm; /* the last to run, if the thread has not slept or moved since */
    double warm_since_ms;       /* from when kernels of its width have run */
};

enum timing {
    TIMING_DONE,
    TIMING_FLAT,    /* the kernel's time did not grow with its trip count */
    TIMING_STRAYED, /* it seldom ran on the right kind of core */
};

/* Call first, with the time on the monotonic clock. Moves the thread to a core. */
void sampler_start(struct sampler *sampler, double now_ms);

double sampler_now_ms(const struct sampler *sampler);

/* Roughly, as it was at the start. For a time that no reading could confirm. */
static inline double sampler_cycle_ns(const struct sampler *sampler)
{
    return sampler->sample_ns / (double)sampler->chain_trips / sampler->chain.steps_per_trip;
}
void sampler_move(struct sampler *sampler);

/* A kernel that runs whichever no-ops the sampler uses at the time. */
struct kernel sampler_chosen_nops(struct sampler *sampler);

/* Keeps the cores busy in turn, so that a frequency governor raises their clocks. */
void sampler_spin(struct sampler *sampler, double duration_ns);

/*
 * Returns when every subject is settled, or else after `max_wait_ns`, when each has had a few
 * readings of any quality. A later call goes on from the readings that they have.
 */
void sampler_run(struct sampler *sampler, struct subject *subjects, size_t count,
                 double max_wait_ns);

/* Whether it is settled, or has proved to be flat. */
bool sampler_is_finished(const struct subject *subject);

enum timing sampler_cost(const struct sampler *sampler, const struct subject *subject,
                         struct estimate *cycles);

/* Writes the clean readings of the subjects that are not settled, for another process to resume. */
void sampler_save(const struct sampler *sampler, const struct subject *subjects, size_t count,
                  FILE *out);

/* Takes the readings of these subjects from such a text. */
void sampler_resume(struct sampler *sampler, struct subject *subjects, size_t count,
                    const char *text);
