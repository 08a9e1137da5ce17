/* The cpu group: which steps run for each scope, in what order, and for how long at most. */
#include "lib/probes/cpu/facts.h"
#include "lib/probes/cpu/instructions.h"
#include "lib/probes/cpu/mispredict.h"
#include "lib/probes/cpu/peaks.h"

/* For each kind of core. On a quiet machine every step ends long before its budget. */
static const struct pace HEADLINE = {.budget_ns = 80e6, .spread_ns = 30e6};
static const struct pace BRANCHES = {.budget_ns = 150e6, .spread_ns = 50e6};
static const struct pace PEAKS = {.budget_ns = 80e6, .spread_ns = 60e6};

/* Spread out, since a busy neighbour or a current limit can hold steady for 100 ms and more. */
static const struct pace TABLE = {.budget_ns = 1500e6, .spread_ns = 500e6};

static bool measure_stable(struct station *station, probed_error *error)
{
    station->probe->progress(station->probe, "instructions");
    if (!instructions_measure(station, SELECT_WANTED, TABLE, error))
        return false;
    mispredict_measure(station, BRANCHES);
    return true;
}

static bool measure_kind(struct station *station, probed_error *error)
{
    struct probe *probe = station->probe;

    if (probe->scope == SCOPE_NOISY)
        return measure_stable(station, error);

    if (!instructions_measure(station, SELECT_HEADLINE, HEADLINE, error))
        return false;
    peaks_measure_clock(station);
    if (probe->scope == SCOPE_LIGHT)
        return true;
    if (probe->scope == SCOPE_FULL) {
        facts_report(probe, station->kind->cores.kind_rank);
        probe->publish(probe); /* a compiler may be waiting for the first ratios */
        if (!measure_stable(station, error))
            return false;
        peaks_measure_clock(station); /* again, to be from the same moment as the peaks */
    }
    probe->progress(probe, "peaks");
    return peaks_measure(station, PEAKS, error);
}

bool probe_cpu(struct probe *probe, probed_error *error)
{
    return station_visit_kinds(probe, measure_kind, error);
}
