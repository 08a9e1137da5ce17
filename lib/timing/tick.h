/* The clock that times the probes: the hardware counter, or else the system's monotonic clock. */
#pragma once

#include "lib/base/base.h"
#include "lib/timing/counter.h"

struct tick {
    struct counter counter;
    uint64_t frequency_hz;
    double resolution_ns; /* the real step: Apple's counter claims 1 ns and moves by 42 */
    double read_ns;       /* what reading it costs */
};

/* Takes a few milliseconds. `counter` may be NULL, or one that turns out not to advance. */
void tick_init(struct tick *tick, const struct counter *counter);

static inline uint64_t tick_now(const struct tick *tick)
{
    return tick->counter.read();
}

/* 0 if the end is before the start, as can happen across cores. Right across a wrap. */
uint64_t tick_interval(uint64_t start, uint64_t end);

double tick_to_ns(const struct tick *tick, uint64_t ticks);
double tick_ns_since(const struct tick *tick, uint64_t start);

/* The step of a counter, from intervals of many different lengths. Overwrites them. */
double tick_step(double *intervals, size_t count);
