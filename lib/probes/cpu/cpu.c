/* The cpu group: which steps run for each scope, in what order, and for how long at most. */
#include <stdlib.h>

#include "lib/probes/cpu/instructions.h"
#include "lib/probes/cpu/peaks.h"

/* For each kind of core. On a quiet machine every step ends long before its budget. */
static const struct pace HEADLINE = {.budget_ns = 60e6}; /* a compiler may be waiting for these */
static const struct pace CLOCK = {.budget_ns = 10e6};
static const struct pace PEAKS = {.budget_ns = 100e6, .spread_ns = 30e6};

/* Spread out, since a busy neighbour or a current limit can hold steady for 100 ms and more. */
static const struct pace TABLE = {.budget_ns = 1500e6, .spread_ns = 500e6};

static bool measure_kind(struct station *station, probed_error *error)
{
    struct probe *probe = station->probe;

    if (probe->scope == SCOPE_NOISY)
        return instructions_measure(station, SELECT_LACKING, TABLE, error);

    if (!instructions_measure(station, SELECT_HEADLINE, HEADLINE, error))
        return false;
    peaks_measure_clock(station, CLOCK);
    if (probe->scope == SCOPE_FULL) {
        probe->publish(probe);
        probe->progress(probe, "instructions");
        if (!instructions_measure(station, SELECT_ALL, TABLE, error))
            return false;
        probe->progress(probe, "peaks");
    }
    return peaks_measure(station, PEAKS, error);
}

bool probe_cpu(struct probe *probe, probed_error *error)
{
    const struct tick *tick = probe->tick;
    double tick_ghz = (double)tick->frequency_hz / 1e9;

    probe_put_note(probe, isa.name, "cpu.isa");
    probe_put_note(probe, tick->counter.name, "cpu.tick_source");
    probe_put(probe, (struct estimate){.value = tick_ghz, .error = tick_ghz * 1e-4},
              "cpu.tick.frequency");
    probe_put(probe, (struct estimate){.value = tick->resolution_ns, .error = tick_to_ns(tick, 1)},
              "cpu.tick.resolution_ns");

    for (size_t rank = 0; rank < probe->topology->kind_count; rank++) {
        struct station *station = station_open(probe, rank, error);
        bool ok = station && measure_kind(station, error);

        free(station);
        if (!ok)
            return false;
    }
    return true;
}
