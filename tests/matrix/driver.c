/*
 * Drives the matrix code for test_matrix.py. Needs only libc, so that it can be cross-built.
 *
 *     driver MODEL FAMILY ACTION [FILTER]
 *
 * MODEL is the generation to model, or 0 for whatever the CPU has. The actions:
 *
 *     detect   the unit's generation, or why there is none
 *     modes    a line for each point: whether it checks, its CSV row, and what the model saw
 *     sweep    the real sweep
 *     run      the regular run, merged, as "key value unit" lines
 */
#include <sched.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/probes/matrix/peaks.h"
#include "lib/probes/matrix/sweep.h"
#include "lib/profile/merge.h"
#include "tests/matrix/driver.h"

enum { THREADS = 2, TRIPS = 2 };

struct tally tally;

static bool print_point(struct sweep *sweep, struct point point, probed_error *error)
{
    bool right =
        mode_check(sweep->unit, point.mode, point.accumulators, point.spacing, sweep->workspaces);

    tally.instructions = tally.ops = tally.rows = 0;
    if (!sweep_point(sweep, point, TRIPS, error))
        return false;
    printf("%d,%llu,%llu,%llu,%d\n", right, tally.instructions, tally.ops, tally.rows, tally.open);
    return true;
}

/* One accumulator, a few, and as many as the sweep uses; in each spacing. */
static bool print_modes(struct sweep *sweep, probed_error *error)
{
    struct mode modes[MODES_MAX];
    size_t count = sweep->unit->list_modes(modes);
    bool ok = (sweep->workspaces = workspaces_new(THREADS, error)) != NULL;

    for (const struct mode *mode = modes; mode < modes + count; mode++) {
        unsigned most = (unsigned)size_min(mode->accumulators, ACCUMULATORS_MAX);

        for (unsigned z = 1; z <= most; z++)
            for (enum spacing spacing = 0; spacing < sweep->unit->spacings; spacing++)
                if (most <= 8 || z == 1 || z == 3 || z == most)
                    ok = ok &&
                         print_point(sweep, (struct point){mode, z, spacing, z == 1 ? THREADS : 1},
                                     error);
    }
    free(sweep->workspaces);
    return ok;
}

static void ignore_report(struct probe *probe)
{
    (void)probe;
}

static void ignore_progress(struct probe *probe, const char *activity)
{
    (void)probe;
    (void)activity;
}

/*
 * A clock on which each instruction of a modelled unit takes 100 us, so that its rates are
 * known exactly. Other code takes its CPU time, which other programs hardly change.
 */
static uint64_t read_model_clock(void)
{
    static uint64_t now_ns, instructions;
    static double real_s;
    double last_s = real_s;
    uint64_t executed = tally.instructions - instructions;

    real_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    instructions += executed;
    return now_ns += executed     ? 100000 * executed
                     : last_s > 0 ? (uint64_t)((real_s - last_s) * 1e9)
                                  : 0;
}

static bool refuse_to_wait(struct probe *probe, double seconds)
{
    (void)probe;
    (void)seconds;
    return false;
}

/* Real threads that share a CPU cannot be timed, so only a model gets two. */
static bool print_run(const struct sweep *sweep, bool modelled, probed_error *error)
{
    struct tick tick;
    struct topology topology = {.kinds = {{.cores = *sweep->cores}}, .kind_count = 1};
    struct state state = {0}, next = {0};
    struct findings findings = {0};
    struct probe probe = {.topology = &topology,
                          .quota.cores = modelled ? THREADS : 1,
                          .tick = &tick,
                          .known = &state.draft,
                          .publish = ignore_report,
                          .progress = ignore_progress,
                          .sleep = refuse_to_wait};

    tick = *sweep->tick;
    tick.counter.read = read_model_clock;
    load_init(&probe.load, "/nonexistent");
    if (!probe_matrix(&probe, error))
        return false;
    merge_report(
        &state,
        &(struct report){.group = GROUP_MATRIX, .progress = REPORT_DONE, .draft = probe.report},
        &next, &findings);
    FIGURES_EACH(figure, &next.draft)
        printf("%s %g %s\n", figure->key, figure->value, figure->unit);
    GAPS_EACH(gap, &next.draft)
        printf("%s %s %s\n", gap->key, gap_names[gap->code], gap->message);
    return true;
}

static bool act(unsigned model, const char *family, const char *action, const char *filter,
                probed_error *error)
{
    unsigned here = (unsigned)sched_getcpu(); /* both threads, so that one CPU is enough */
    unsigned cpus[THREADS] = {here, here};
    struct tick tick;
    struct sweep sweep = {.filter = filter,
                          .point_s = 1e-4,
                          .cores = &(struct cores){cpus, THREADS, 0},
                          .threads = THREADS,
                          .tick = &tick,
                          .out = stdout,
                          .progress = stderr};

    tick_init(&tick, NULL);
    if (model > 0)
        model_install(model);
    if (text_equal(action, "run"))
        return print_run(&sweep, model > 0, error);
    if (!(sweep.unit = driver_unit(model, family, error)))
        return false;
    if (text_equal(action, "detect"))
        return printf("%u\n", sweep.unit->detect(error)) > 0;
    return text_equal(action, "modes") ? print_modes(&sweep, error) : sweep_run(&sweep, error);
}

int main(int argc, char **argv)
{
    probed_error error = {.message = "usage: driver MODEL FAMILY ACTION [FILTER]"};

    if (argc >= 4 && act((unsigned)strtoul(argv[1], NULL, 10), argv[2], argv[3],
                         argc > 4 ? argv[4] : "", &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
