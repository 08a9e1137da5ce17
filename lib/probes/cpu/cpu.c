/* The cpu group: which steps run for each scope, and in what order. */
#include "lib/probes/cpu/facts.h"
#include "lib/probes/cpu/instructions.h"
#include "lib/probes/cpu/peaks.h"

static bool measure_stable(struct measuring_context *measuring, probed_error *error)
{
    measuring->probe->progress(measuring->probe, "instructions");
    return instructions_measure(measuring, SELECT_WANTED, error);
}

static bool measure_kind(struct measuring_context *measuring, probed_error *error)
{
    struct probe *probe = measuring->probe;

    if (probe->scope == SCOPE_NOISY)
        return measure_stable(measuring, error);

    if (probe->scope != SCOPE_LIVE) {
        measuring_begin_live(measuring);
        peaks_measure_clock(measuring);
        if (!instructions_measure(measuring, SELECT_HEADLINE, error))
            return false;
    }
    if (probe->scope == SCOPE_LIGHT)
        return true;
    if (probe->scope == SCOPE_FULL) {
        facts_report(probe, measuring->kind->cores.kind_rank);
        probe->publish(probe); /* a compiler may be waiting for the first ratios */
    }
    if (scope_is_whole(probe->scope) && !measure_stable(measuring, error))
        return false;
    measuring_begin_live(measuring);
    probe->progress(probe, "peaks");
    return peaks_measure(measuring, error);
}

bool probe_cpu(struct probe *probe, probed_error *error)
{
    return measuring_visit_kinds(probe, measure_kind, error);
}
