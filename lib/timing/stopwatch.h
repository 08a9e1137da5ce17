/* Times one step of a kernel, as a long run less a short one, so that overheads cancel. */
#pragma once

#include "lib/timing/tick.h"

typedef void kernel_fn(void *context, uint64_t trips);

struct kernel {
    kernel_fn *run;
    void *context;
    double steps_per_trip;
};

struct stopwatch {
    const struct tick *tick;
    uint64_t random;
};

/* The shortest time that the counter resolves to a third of a percent. */
double stopwatch_shortest_ns(const struct stopwatch *stopwatch);

/* One run, overheads included. */
double stopwatch_run_ns(const struct stopwatch *stopwatch, const struct kernel *kernel,
                        uint64_t trips);

/* The trip count with which a run lasts about so long. */
uint64_t stopwatch_trips(const struct stopwatch *stopwatch, const struct kernel *kernel,
                         double wanted_ns);

/* 0 if the long run was not clearly the longer. */
double stopwatch_step_ns(struct stopwatch *stopwatch, const struct kernel *kernel, uint64_t trips);

/* Whether a run of more trips took clearly longer, as it must if the kernel does its work. */
bool stopwatch_has_grown(const struct stopwatch *stopwatch, double short_ns, double long_ns);
