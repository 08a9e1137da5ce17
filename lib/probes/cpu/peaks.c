#include "lib/probes/cpu/peaks.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/cpu/instructions.h"
#include "lib/probes/cpu/lookup.h"
#include "lib/probes/team.h"

static const enum lane types[] = {LANE_f32, LANE_f64, LANE_f16, LANE_bf16, LANE_i8};

/* Long beside the skew between threads, and short beside a time slice. */
static const double SAMPLE_NS = 200e3;

/* Neighbours only take from a peak, so it is the best of several spells, each a median. */
static const double SPELL_NS = 3e6;
enum { SPELLS = 6 };

struct peak {
    const struct cpu_op *op; /* NULL for the clock */
    struct kernel kernel;
    char key[KEY_SIZE];
    struct estimate best; /* the rate; 0 before the first spell */
    bool failed;
};

static struct peak clock_of(const struct measuring_context *measuring)
{
    struct peak clock = {.kernel = measuring->sampler.chain};

    text_format(clock.key, sizeof clock.key, "%s.clock.current", measuring->device);
    return clock;
}

/* The value is 0 if it could not be timed. That is a gap under the key, if one is given. */
static struct estimate time_rate(struct measuring_context *measuring, const struct cpu_op *op,
                                 struct kernel kernel, const char *key)
{
    struct estimate step_ns;

    if (op)
        return measuring_time_peak(measuring, kernel, 2.0 * (double)op_lanes(op), SAMPLE_NS,
                                   SPELL_NS, key);
    return measuring_time_shared(measuring, kernel, SAMPLE_NS, SPELL_NS, key, &step_ns)
               ? estimate_rate(1, step_ns)
               : (struct estimate){0};
}

/* Only a failure of the first spell is a gap: after that there is a figure. */
static void time_spell(struct measuring_context *measuring, struct peak *peak)
{
    bool first = peak->best.value == 0;

    if (peak->failed)
        return;

    struct estimate rate = time_rate(measuring, peak->op, peak->kernel, first ? peak->key : NULL);
    peak->failed = rate.value == 0;
    if (!peak->failed && (first || rate.value - rate.error > peak->best.value - peak->best.error))
        peak->best = rate;
}

static void report(struct measuring_context *measuring, const struct peak *peak)
{
    if (peak->best.value > 0)
        probe_put(measuring->probe, peak->best, "%s", peak->key);
}

/* For timing a peak again after a sleep. */
struct retry {
    struct measuring_context *measuring;
    const struct cpu_op *op;
    struct kernel each;
    size_t threads;
};

static struct estimate retry_on_one(void *context)
{
    const struct retry *retry = context;

    sampler_move(&retry->measuring->sampler);
    return time_rate(retry->measuring, retry->op, retry->each, NULL);
}

/* With a new team each time, since its members would spin through the sleep. */
static struct estimate retry_on_all(void *context)
{
    const struct retry *retry = context;
    struct team *team = team_open(&retry->measuring->kind->cores, retry->threads, NULL);
    struct estimate rate = {0};

    if (team)
        rate = time_rate(retry->measuring, retry->op,
                         team_kernel(team, retry->each, sizeof(struct op_state)), NULL);
    team_close(team);
    return rate;
}

static void await_peak(struct retry retry, spell_fn *spell, struct peak *peak, double promised)
{
    if (!peak->failed)
        peak->best =
            measuring_await_peak(retry.measuring, peak->key, spell, &retry, peak->best, promised);
}

/* What the op's settled throughput allows at that clock, or 0. */
static double promised_rate(const struct measuring_context *measuring, const struct cpu_op *op,
                            double ghz)
{
    const struct probe *probe = measuring->probe;
    char name[OP_NAME_SIZE];

    op_name(op, name);
    const struct figure *cycles =
        draft_find(&probe->report, "%s.%s.rthroughput", measuring->device, name);
    if (!cycles)
        cycles = draft_find(probe->known, "%s.%s.rthroughput", measuring->device, name);
    return cycles && !cycles->noisy ? 2.0 * (double)op_lanes(op) * ghz / cycles->value : 0;
}

void peaks_measure_clock(struct measuring_context *measuring)
{
    struct peak clock = clock_of(measuring);

    time_spell(measuring, &clock);
    report(measuring, &clock);
}

/* The clock is timed between the spells, or a peak could pass what that clock allows. */
static void measure_on_all(struct measuring_context *measuring, const struct peak *one,
                           struct peak *clock, struct op_state *states, size_t threads)
{
    probed_error failure;
    struct team *team = team_open(&measuring->kind->cores, threads, &failure);
    struct peak all = {.op = one->op};

    text_format(all.key, sizeof all.key, "%s_all", one->key);
    if (!team) {
        probe_put_gap(measuring->probe, GAP_FAILED, failure.message, "%s", all.key);
        return;
    }
    struct kernel each = measuring_subject(one->op, SHAPE_THROUGHPUT, states).kernel;
    for (size_t i = 1; i < threads; i++)
        states[i] = states[0];
    all.kernel = team_kernel(team, each, sizeof *states);
    for (int spell = 0; spell < SPELLS; spell++) {
        time_spell(measuring, &all);
        if (spell % 2 == 0)
            time_spell(measuring, clock);
    }
    team_close(team);
    await_peak((struct retry){measuring, one->op, each, threads}, retry_on_all, &all,
               one->best.value * (double)threads);
    report(measuring, &all);
}

/* Finds and checks the type's kernel, or else reports a gap. */
static bool find_peak(struct measuring_context *measuring, enum lane lane, struct op_state *state,
                      struct peak *peak)
{
    const char *type = lane_types[lane].name;

    peak->op = cpu_widest_multiply_add(lane);
    if (!peak->op) {
        probe_put_gap(measuring->probe, GAP_UNSUPPORTED, "no multiply-add instruction for the type",
                      "%s.simd.%s", measuring->device, type);
        return false;
    }
    text_format(peak->key, sizeof peak->key, "%s.simd.%s.peak", measuring->device, type);
    if (!instructions_check(measuring, peak->op, SHAPE_THROUGHPUT, state, peak->key))
        return false;
    peak->kernel = measuring_subject(peak->op, SHAPE_THROUGHPUT, state).kernel;
    return true;
}

bool peaks_measure(struct measuring_context *measuring, probed_error *error)
{
    size_t threads = probe_team_size(measuring->probe, &measuring->kind->cores);
    struct op_state *states = op_states_new(size_max(threads, COUNT(types)));
    struct peak peaks[COUNT(types)] = {0};
    struct peak clock = clock_of(measuring);
    size_t count = 0;

    if (!states)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < COUNT(types); i++)
        count += find_peak(measuring, types[i], &states[count], &peaks[count]);
    for (int spell = 0; spell < SPELLS; spell++) {
        sampler_move(&measuring->sampler);
        time_spell(measuring, &clock);
        for (size_t i = 0; i < count; i++)
            time_spell(measuring, &peaks[i]);
    }
    for (size_t i = 0; i < count; i++)
        await_peak((struct retry){measuring, peaks[i].op, peaks[i].kernel, 1}, retry_on_one,
                   &peaks[i], promised_rate(measuring, peaks[i].op, clock.best.value));
    for (size_t i = 0; i < count; i++) {
        report(measuring, &peaks[i]);
        measure_on_all(measuring, &peaks[i], &clock, states, threads);
    }
    report(measuring, &clock);
    free(states);
    return true;
}
