/* A value with its error bound, and the statistics that give one. */
#pragma once

#include "lib/base/base.h"

struct estimate {
    double value;
    double error; /* 95% half-width */
    bool noisy;
};

void estimate_sort(double *values, size_t count);

/* The median, and a confidence interval that assumes no distribution. Sorts at least one value. */
struct estimate estimate_median(double *values, size_t count);

struct estimate estimate_scaled(struct estimate estimate, double factor);

/* From a time for some work to a rate. */
struct estimate estimate_rate(double work, struct estimate time);
