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

struct span {
    size_t first, count;
};

/*
 * In sorted values, the lowest cluster: at least `least` of them within `width` (a fraction) of
 * each other, and then all within that of their middle. Empty if there is none.
 */
struct span estimate_low_cluster(const double *sorted, size_t count, size_t least, double width);
