#include "lib/probes/cpu/peaks.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/cpu/instructions.h"
#include "lib/probes/team.h"

static const enum lane types[] = {LANE_f32, LANE_f64, LANE_f16, LANE_bf16, LANE_i8};

/* Long beside the skew between threads, and short beside a time slice. */
static const double SAMPLE_NS = 200e3;

/* A core may hold back a sudden burst of arithmetic, and a peak is what it sustains. */
static const double SUSTAINED_NS = 400e3;

/* All cores are seldom free of neighbours at once, so the best of several spells is the peak. */
static const double SPELL_NS = 5e6;
enum { SPELLS = 12 };

static const double CLOCK_BUDGET_NS = 5e6;

struct peak {
    const struct form *form;
    char key[KEY_SIZE];
};

void peaks_measure_clock(struct station *station)
{
    struct estimate cycle_ns;
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.clock.current", station->device);
    if (station_time_shared(station, station->sampler.chain.kernel, SAMPLE_NS, CLOCK_BUDGET_NS, key,
                            &cycle_ns))
        probe_put(station->probe, estimate_rate(1, cycle_ns), "%s", key);
}

static struct estimate rate_of(const struct form *form, struct estimate step_ns)
{
    return estimate_rate(2.0 * (double)form_lanes(form), step_ns);
}

/* Only a failure of the first spell is a gap: after that there is a figure. */
static bool time_best_spell(struct station *station, struct kernel kernel, const char *key,
                            struct estimate *best_ns)
{
    for (int spell = 0; spell < SPELLS; spell++) {
        struct estimate step_ns;

        if (!station_time_shared(station, kernel, SAMPLE_NS, SPELL_NS, spell == 0 ? key : NULL,
                                 &step_ns))
            return spell > 0;
        if (spell == 0 || step_ns.value < best_ns->value)
            *best_ns = step_ns;
    }
    return true;
}

static void measure_on_all(struct station *station, const struct peak *peaks, size_t count,
                           struct form_state *states, size_t threads)
{
    probed_error failure;
    struct team *team = team_open(&station->kind->cores, threads, &failure);

    for (const struct peak *peak = peaks; peak < peaks + count; peak++) {
        struct estimate step_ns;
        char key[KEY_SIZE];

        text_format(key, sizeof key, "%s_all", peak->key);
        if (!team) {
            probe_put_gap(station->probe, GAP_FAILED, failure.message, "%s", key);
            continue;
        }
        struct kernel each = station_subject(peak->form, SHAPE_THROUGHPUT, states).kernel;
        for (size_t i = 1; i < threads; i++)
            states[i] = states[0];
        if (time_best_spell(station, team_kernel(team, each, sizeof *states), key, &step_ns))
            probe_put(station->probe, rate_of(peak->form, step_ns), "%s", key);
    }
    team_close(team);
}

/* Finds and checks the type's kernel, or else reports a gap. */
static bool find_peak(struct station *station, enum lane lane, struct form_state *state,
                      struct peak *peak)
{
    const char *type = lane_types[lane].name;

    peak->form = isa_widest_multiply_add(lane);
    if (!peak->form) {
        probe_put_gap(station->probe, GAP_UNSUPPORTED, "no multiply-add instruction for the type",
                      "%s.simd.%s", station->device, type);
        return false;
    }
    text_format(peak->key, sizeof peak->key, "%s.simd.%s.peak", station->device, type);
    return instructions_check(station, peak->form, SHAPE_THROUGHPUT, state, peak->key);
}

bool peaks_measure(struct station *station, struct pace pace, probed_error *error)
{
    size_t threads = probe_team_size(station->probe, &station->kind->cores);
    struct form_state *states = form_states_new(size_max(threads, COUNT(types)));
    struct subject subjects[COUNT(types)];
    struct peak peaks[COUNT(types)];
    size_t count = 0;

    if (!states)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < COUNT(types); i++) {
        if (!find_peak(station, types[i], &states[count], &peaks[count]))
            continue;
        subjects[count] = station_subject(peaks[count].form, SHAPE_THROUGHPUT, &states[count]);
        subjects[count++].warm_ns = SUSTAINED_NS;
    }

    sampler_run(&station->sampler, subjects, count, pace);
    for (size_t i = 0; i < count; i++) {
        struct result result;

        if (station_result(station, &subjects[i], peaks[i].key, &result))
            probe_put(station->probe, rate_of(peaks[i].form, result.ns), "%s", peaks[i].key);
    }
    measure_on_all(station, peaks, count, states, threads);
    free(states);
    return true;
}
