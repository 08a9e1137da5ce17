/* A sampler outside the worker, for code that someone is waiting to have timed. */
#pragma once

#include "lib/probes/cpu/calibration.h"

enum { TIMER_CPUS_MAX = 4 };

/* Starts zeroed, but for the first four fields. It must stay where it is. */
struct timer {
    /* If there are any, the thread is moved among them. */
    unsigned cpus[TIMER_CPUS_MAX];
    size_t cpu_count;
    void (*place)(unsigned cpu);
    double known_nop_rate; /* as in struct contention */

    size_t moves;
    struct tick tick;
    struct sampler sampler;
    struct op_state nop_state;
};

/* Takes a few milliseconds. */
void timer_start(struct timer *timer);
