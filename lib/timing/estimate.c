#include "lib/timing/estimate.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;

    return (x > y) - (x < y);
}

void estimate_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
}

struct estimate estimate_median(double *values, size_t count)
{
    estimate_sort(values, count);

    /* How many values lie below the true median is binomial, with deviation sqrt(n) / 2. */
    double rank = floor(((double)count - 1.96 * sqrt((double)count)) / 2);
    size_t low = rank > 1 ? (size_t)rank - 1 : 0;
    double median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    return (struct estimate){.value = median,
                             .error = fmax(median - values[low], values[count - 1 - low] - median)};
}

struct estimate estimate_scaled(struct estimate estimate, double factor)
{
    return (struct estimate){estimate.value * factor, estimate.error * factor, estimate.noisy};
}

struct estimate estimate_rate(double work, struct estimate time)
{
    return estimate_scaled(time, work / (time.value * time.value));
}
