/* Apart from the registry, which libprobed links without libm. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/metric.h"

/*
 * Pipelines take whole cycles and have a whole number of units, so a reading this near to n or 1/n
 * is published as that. Equal chips then tend to have equal figures.
 */
static const double SNAP_TOLERANCE = 0.01;

/* Scales by an exact power of ten, so that the result is the double nearest to a short decimal. */
static double to_digits(double value, int digits, double (*whole)(double))
{
    if (value < 1e-12)
        return 0;

    int shift = digits - 1 - (int)floor(log10(value));
    double scale = pow(10, fabs((double)shift));
    return shift >= 0 ? whole(value * scale) / scale : whole(value / scale) * scale;
}

static double snap_to_cycles(double value)
{
    double snapped = value >= 0.75 ? round(value) : 1 / round(1 / value);

    return fabs(snapped - value) <= SNAP_TOLERANCE * value ? snapped : value;
}

double metric_error_limit(const struct metric *metric, double value)
{
    return metric->low > 0 ? value : INFINITY;
}

void metric_apply(const struct metric *metric, struct figure *figure)
{
    double exact = figure->value;

    if (metric->rounding == ROUND_WHOLE)
        figure->value = round(exact);
    else if (metric->rounding == ROUND_CYCLES)
        figure->value = to_digits(snap_to_cycles(exact), 3, round);
    else
        figure->value = to_digits(exact, 3, round);
    figure->error = to_digits(figure->error + fabs(figure->value - exact), 2, ceil);
    /* Neither rounding nor adding up the sources' errors is to make a figure implausible. */
    figure->error = fmin(figure->error, metric_error_limit(metric, figure->value));
    figure->stable = metric->stable;
    text_copy(figure->unit, sizeof figure->unit, metric->unit);
}
