#include "lib/timing/readings.h"

#include <math.h>
#include <string.h>

/* What no number of readings removes: the loop's own branch, and the counter's step. */
static const double SYSTEMATIC_ERROR = 0.006;

/* Company mostly moves a latency by under 1%, but was seen to move a shift's by this much. */
static const double COMPANY_LATENCY_ERROR = 0.08;

static const double CLUSTER_WIDTH = 0.02;
static const double SETTLED_ERROR = 0.01;
static const double CLEAN_ERROR = 0.1;

/* Neighbours move a shared resource all the time: that is its state, not noise. */
static const double CLEAN_SHARED_ERROR = 0.2;

enum { CLUSTER_READINGS = 5, CLEAN_READINGS = 9 };

struct summary {
    struct result result;
    double error;   /* relative, in the unit that matters for the kernel */
    double scatter; /* from the value to the further quartile of all the readings, relative */
    bool agreed;    /* well enough to stop */
};

/* Drops the busiest reading that had company, unless the newcomer is no better. */
static bool make_room(struct readings *readings, const struct solitude *solitude,
                      struct company newcomer)
{
    struct reading *items = readings->items;
    size_t after = readings->count;

    while (after > 0 && solitude_is_alone(solitude, items[after - 1].company))
        after--;
    if (after == 0 || (!solitude_is_alone(solitude, newcomer) &&
                       newcomer.canary >= items[after - 1].company.canary))
        return false;
    memmove(&items[after - 1], &items[after], (readings->count - after) * sizeof *items);
    readings->count--;
    return true;
}

void readings_add(struct readings *readings, const struct solitude *solitude,
                  struct reading reading)
{
    struct reading *items = readings->items;

    if (readings->count == READINGS_MAX && !make_room(readings, solitude, reading.company))
        return;

    size_t at = readings->count++;
    for (; at > 0 && items[at - 1].company.canary > reading.company.canary; at--)
        items[at] = items[at - 1];
    items[at] = reading;
}

static void select_clean(const struct readings *readings, const struct solitude *solitude,
                         enum exposure exposure, struct readings *clean)
{
    for (size_t i = 0; i < readings->count; i++)
        if (exposure == EXPOSURE_SHARED || solitude_is_alone(solitude, readings->items[i].company))
            clean->items[clean->count++] = readings->items[i];
}

static double judged_value(const struct reading *reading, enum exposure exposure)
{
    return exposure == EXPOSURE_SHARED ? reading->ns : reading->ns / reading->cycle_ns;
}

/* Medians of the low cluster; of all the readings if there is none, or the resource is shared. */
static struct summary summarize(const struct reading *items, size_t count, enum exposure exposure)
{
    double values[READINGS_MAX];
    double ns[READINGS_MAX];
    size_t members = 0;

    for (size_t i = 0; i < count; i++)
        values[i] = judged_value(&items[i], exposure);
    estimate_sort(values, count);
    struct span low =
        estimate_low_cluster(values, count, size_max(CLUSTER_READINGS, count / 5), CLUSTER_WIDTH);
    if (exposure == EXPOSURE_SHARED || low.count == 0)
        low = (struct span){0, count};

    for (size_t i = 0; i < count; i++)
        if (judged_value(&items[i], exposure) >= values[low.first] &&
            judged_value(&items[i], exposure) <= values[low.first + low.count - 1])
            ns[members++] = items[i].ns;
    struct estimate judged = estimate_median(values + low.first, low.count);
    double quartile = fmax(judged.value - values[count / 4], values[3 * count / 4] - judged.value);
    struct summary summary = {.result.ns = estimate_median(ns, members),
                              .error = judged.error / judged.value,
                              .scatter = quartile / judged.value};
    if (exposure != EXPOSURE_SHARED)
        summary.result.cycles = judged;
    summary.agreed = 2 * members >= count && summary.error <= SETTLED_ERROR;
    return summary;
}

bool readings_suffice(const struct readings *readings, const struct solitude *solitude,
                      enum exposure exposure)
{
    struct readings clean = {0};

    select_clean(readings, solitude, exposure, &clean);
    return clean.count == READINGS_MAX || (clean.count >= READINGS_TO_SETTLE &&
                                           summarize(clean.items, clean.count, exposure).agreed);
}

static struct result widened(struct result result, double fraction, bool noisy)
{
    result.ns.error += (SYSTEMATIC_ERROR + fraction) * result.ns.value;
    result.cycles.error += (SYSTEMATIC_ERROR + fraction) * result.cycles.value;
    result.ns.noisy = result.cycles.noisy = noisy;
    return result;
}

static struct result noisy_result(const struct readings *readings, const struct solitude *solitude,
                                  enum exposure exposure)
{
    if (exposure == EXPOSURE_LATENCY)
        return widened(summarize(readings->items, readings->count, exposure).result,
                       COMPANY_LATENCY_ERROR, true);

    /* Only the quietest say much. No kernel loses more than the canary did, or more than half. */
    size_t count = size_min(readings->count, CLEAN_READINGS);
    double floor_cycles = solitude->floor > 0 ? solitude->floor : solitude->known_floor;
    double lost = 1 - floor_cycles / readings->items[count - 1].company.canary;
    return widened(summarize(readings->items, count, exposure).result,
                   fmin(0.5, lost + COMPANY_LATENCY_ERROR), true);
}

struct result readings_result(const struct readings *readings, const struct solitude *solitude,
                              enum exposure exposure)
{
    bool shared = exposure == EXPOSURE_SHARED;
    struct readings clean = {0};

    select_clean(readings, solitude, exposure, &clean);
    if (!shared && clean.count < CLEAN_READINGS)
        return noisy_result(readings, solitude, exposure);

    /* Some costs vary even on an idle core. The bound then has to cover that. */
    struct summary summary = summarize(clean.items, clean.count, exposure);
    return widened(summary.result, summary.agreed ? 0 : fmax(0, summary.scatter - summary.error),
                   clean.count < CLUSTER_READINGS ||
                       summary.error > (shared ? CLEAN_SHARED_ERROR : CLEAN_ERROR));
}
