#include "lib/profile/metric.h"

#include <math.h>

#include "lib/base/text.h"

#define STABLE true
#define LIVE false

/*
 * Pipelines take whole cycles and have a whole number of units, so a reading this near to n or 1/n
 * is published as that. Equal chips then tend to have equal figures.
 */
static const double SNAP_TOLERANCE = 0.01;

/* The first match wins. A key's unit never changes once it is released. */
/* clang-format off */
static const struct metric metrics[] = {
    {"cpu", "tick.frequency", "GHz", LIVE, ROUND_DIGITS, 1e-6, 100, "rate of the counter that times the probes"},
    {"cpu", "tick.resolution_ns", "ns", LIVE, ROUND_DIGITS, 0.01, 1e7, "smallest step that the counter really takes"},
    {"cpu", "clock.current", "GHz", LIVE, ROUND_DIGITS, 0.001, 20, "the core's real clock"},
    {"cpu", "issue.width", "count", STABLE, ROUND_CYCLES, 0.01, 64, "no-ops a cycle, with the core to ourselves"},

    {"cpu", "simd.*.peak", "GFLOPS", LIVE, ROUND_DIGITS, 0.001, 1e5, "multiply-add peak of one core"},

    {"cpu", "*.latency", "cycles", STABLE, ROUND_CYCLES, 0.05, 1e4, "one step of a dependent chain"},
    {"cpu", "*.*.rthroughput", "cycles", STABLE, ROUND_CYCLES, 0.02, 1e4, "cost of each independent instruction"},
    {"cpu", "*.*.ratio", "add=100", STABLE, ROUND_WHOLE, 5, 1e6, "latency against a 64-bit add"},
    {"cpu", "*.*.chains", "count", STABLE, ROUND_WHOLE, 1, 1e3, "independent chains that saturate the unit"},
};
/* clang-format on */

const struct metric *metric_find(const char *key)
{
    const char *rest = key_rest(key);

    for (size_t i = 0; i < COUNT(metrics); i++)
        if (key_in_class(key, metrics[i].class) && key_matches(rest, metrics[i].glob))
            return &metrics[i];
    return NULL;
}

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
    figure->stable = metric->stable;
    text_copy(figure->unit, sizeof figure->unit, metric->unit);
}
