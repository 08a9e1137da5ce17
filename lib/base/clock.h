/* The system's clocks, in seconds. Probes time themselves with lib/timing instead. */
#pragma once

#include <time.h>

static inline double clock_seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double clock_monotonic(void)
{
    return clock_seconds(CLOCK_MONOTONIC);
}

/* Unix time in whole milliseconds, which print exactly in 15 digits. */
static inline double clock_wall(void)
{
    return (double)(long long)(clock_seconds(CLOCK_REALTIME) * 1e3) / 1e3;
}
