/* The cpu group: which steps run for each scope, and in what order. */
#include "lib/probes/cpu/facts.h"
#include "lib/probes/cpu/instructions.h"
#include "lib/probes/cpu/peaks.h"

static bool measure_stable(struct station *station, probed_error *error)
{
    station->probe->progress(station->probe, "instructions");
    return instructions_measure(station, SELECT_WANTED, error);
}

static bool measure_kind(struct station *station, probed_error *error)
{
    struct probe *probe = station->probe;

    if (probe->scope == SCOPE_NOISY)
        return measure_stable(station, error);

    if (probe->scope != SCOPE_LIVE) {
        station_begin_live(station);
        peaks_measure_clock(station);
        if (!instructions_measure(station, SELECT_HEADLINE, error))
            return false;
    }
    if (probe->scope == SCOPE_LIGHT)
        return true;
    if (probe->scope == SCOPE_FULL) {
        facts_report(probe, station->kind->cores.kind_rank);
        probe->publish(probe); /* a compiler may be waiting for the first ratios */
    }
    if (scope_is_whole(probe->scope) && !measure_stable(station, error))
        return false;
    station_begin_live(station);
    probe->progress(probe, "peaks");
    return peaks_measure(station, error);
}

bool probe_cpu(struct probe *probe, probed_error *error)
{
    return station_visit_kinds(probe, measure_kind, error);
}
