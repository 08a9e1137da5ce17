#include "lib/probes/cpu/peaks.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/cpu/instructions.h"
#include "lib/probes/cpu/operation.h"

void peaks_measure_clock(struct station *station, struct pace pace)
{
    struct subject chain =
        station_subject(isa_find("add", LANE_i64), SHAPE_LATENCY, &station->chain_state);
    struct result result;
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.clock.current", station->device);
    sampler_run(&station->sampler, &chain, 1, pace);
    if (station_result(station, &chain, key, &result))
        probe_put(station->probe, estimate_rate(1, result.ns), "%s", key);
}

bool peaks_measure(struct station *station, struct pace pace, probed_error *error)
{
    const struct form *form = isa_widest_multiply_add(LANE_f32);
    struct form_state *state = form_states_new(1);
    struct result result;
    char key[KEY_SIZE];

    if (!state)
        return FAIL_MEMORY(error);
    text_format(key, sizeof key, "%s.simd.f32.peak", station->device);
    if (form && instructions_check(station, form, SHAPE_THROUGHPUT, state, key)) {
        struct subject subject = station_subject(form, SHAPE_THROUGHPUT, state);

        sampler_run(&station->sampler, &subject, 1, pace);
        if (station_result(station, &subject, key, &result))
            probe_put(station->probe, estimate_rate(2.0 * (double)form_lanes(form), result.ns),
                      "%s", key);
    }
    free(state);
    return true;
}
