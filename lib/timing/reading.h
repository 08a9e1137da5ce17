/* A reading: one timing of a kernel, with the calibrations taken just before and after it. */
#pragma once

#include <math.h>

#include "lib/base/base.h"

/* The time of one step of each of four small kernels. All 0 if it could not be taken. */
struct calibration {
    float cycle_ns;  /* dependent adds, which take one cycle each on any core */
    float nop_ns;    /* no-ops, which fill every issue slot */
    float window_ns; /* slow work that overlaps as far as the instruction window reaches */
    float dense_ns;  /* as much real work as the core can issue; 0 if there is no such kernel */
};

struct reading {
    double at_ms; /* on the system's monotonic clock */
    int cpu;
    float ns; /* for each step; 0 if only the calibrations were taken */
    struct calibration before, after;
};

/* Interference only slows the adds, so the faster calibration is the better. */
static inline double reading_cycle_ns(const struct reading *reading)
{
    return fminf(reading->before.cycle_ns, reading->after.cycle_ns);
}

static inline double reading_cycles(const struct reading *reading)
{
    return reading->ns / reading_cycle_ns(reading);
}

/* These three are the worse of before and after. */
static inline double reading_nop_cycles(const struct reading *reading)
{
    return fmaxf(reading->before.nop_ns, reading->after.nop_ns) / reading_cycle_ns(reading);
}

static inline double reading_window_cycles(const struct reading *reading)
{
    return fmaxf(reading->before.window_ns, reading->after.window_ns) / reading_cycle_ns(reading);
}

static inline double reading_dense_cycles(const struct reading *reading)
{
    return fmaxf(reading->before.dense_ns, reading->after.dense_ns) / reading_cycle_ns(reading);
}
