/*
 * Rounds costs in cycles, so that two runs on one chip publish the very same numbers. The steps are
 * wide beside the noise, and the costs that pipelines really have lie well inside them.
 */
#pragma once

enum precision {
    PRECISION_FINE,   /* seven steps to a doubling; half cycles from 4, and whole ones from 16 */
    PRECISION_COARSE, /* three or four steps to a doubling, for costs that never repeat exactly */
    PRECISION_QUICK,  /* not rounded, and from few readings: for kernels by the ten thousand */
    PRECISION_ROUGH,  /* the same from still fewer, where a few percent do not matter */
    PRECISION_EXACT,  /* not rounded, and soon: for code that someone is waiting to hear about */
};

/* Never falls as `cycles` rises. */
double cycles_round(double cycles, enum precision precision);

/* The nearest n or 1/n, which is what a whole number of stages or of units gives. */
double cycles_nearest_whole(double cycles);
