/*
 * Rounds costs in cycles, so that two runs on one chip publish the very same numbers. The steps are
 * wide beside the noise, and the costs that pipelines really have lie well inside them.
 */
#pragma once

#include "lib/base/base.h"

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

/*
 * For the instruction table, whose costs are summed in predictions and so need finer steps. They
 * return whether the cost is regular. One that is not keeps two digits. `timed` is the whole chain
 * of which the latency is a part.
 */
bool cycles_round_throughput(double cycles, double *rounded);
bool cycles_round_latency(double cycles, double timed, double *rounded);

/* For the model: to the nearest half, or to 1/n, if it is that near. */
double cycles_tidy(double cycles);
