#include "lib/probes/matrix/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/base/key.h"
#include "lib/base/text.h"

/* Threads look at the clock this many times in a point. */
static const double STINTS = 64;

/* What a point takes beyond its own time, in choosing the stint and finishing the last. */
static const double OVERHEAD_STINTS = 8;

/* One thread's part of a point. Each works until the time is up, so a slow core holds none back. */
struct shift {
    _Alignas(128) struct kernel kernel;
    const struct tick *tick;
    uint64_t start;
    double duration_ns;
    uint64_t trips; /* done */
};

const struct unit *sweep_find_unit(const char *family, probed_error *error)
{
    for (const struct unit *const *unit = matrix_units; *unit; unit++)
        if (text_equal((*unit)->family, family))
            return (*unit)->detect(error) ? *unit : NULL;
    error_set(error, PROBED_ERROR_UNAVAILABLE, "%s processors have no such unit", PROBED_ARCH);
    return NULL;
}

static double time_ns(const struct sweep *sweep, struct kernel kernel, uint64_t trips)
{
    uint64_t start = tick_now(sweep->tick);

    kernel.run(kernel.context, trips);
    return tick_ns_since(sweep->tick, start);
}

static uint64_t choose_stint(const struct sweep *sweep, struct kernel kernel)
{
    double wanted_ns = sweep->point_s * 1e9 / STINTS;
    uint64_t trips = 1;

    /* The lesser of two, as one may be interrupted. */
    while (fmin(time_ns(sweep, kernel, trips), time_ns(sweep, kernel, trips)) < wanted_ns)
        trips *= 2;
    return trips;
}

static void work(void *context, uint64_t stint)
{
    struct shift *shift = context;

    do {
        shift->kernel.run(shift->kernel.context, stint);
        shift->trips += stint;
    } while (tick_ns_since(shift->tick, shift->start) < shift->duration_ns);
}

static bool write_row(const struct sweep *sweep, struct point point, uint64_t instructions,
                      double elapsed_ns, probed_error *error)
{
    const struct mode *mode = point.mode;

    fprintf(sweep->out, "%s,%s,%u,%u,%zu,%" PRIu64 ",%" PRIu64 ",%.0f,%s\n", mode->name,
            point.spacing == SPACING_NEAR ? "near" : "far", point.accumulators,
            mode->accumulator_bytes, point.threads, instructions, instructions * mode->ops,
            elapsed_ns, lane_types[mode->input].real ? "GFLOPS" : "GOPS");
    return fflush(sweep->out) == 0 || FAIL_ERRNO(error, "cannot write the results");
}

bool sweep_point(const struct sweep *sweep, struct point point, uint64_t stint, probed_error *error)
{
    struct shift *shifts = aligned_alloc(_Alignof(struct shift), point.threads * sizeof *shifts);
    struct team *team =
        shifts || FAIL_MEMORY(error) ? team_open(sweep->cores, point.threads, error) : NULL;
    uint64_t instructions = 0;

    if (!team) {
        free(shifts);
        return false;
    }
    for (size_t i = 0; i < point.threads; i++)
        shifts[i] =
            (struct shift){.kernel = mode_kernel(sweep->unit, point.mode, point.accumulators,
                                                 point.spacing, &sweep->workspaces[i]),
                           .tick = sweep->tick,
                           .duration_ns = sweep->point_s * 1e9};
    if (stint == 0)
        stint = choose_stint(sweep, shifts[0].kernel);
    uint64_t start = tick_now(sweep->tick);
    for (size_t i = 0; i < point.threads; i++)
        shifts[i].start = start;
    double ns =
        time_ns(sweep, team_kernel(team, (struct kernel){work, shifts, 1}, sizeof *shifts), stint);
    team_close(team);
    for (size_t i = 0; i < point.threads; i++)
        instructions += shifts[i].trips * (uint64_t)shifts[i].kernel.steps_per_trip;
    free(shifts);
    return write_row(sweep, point, instructions, ns, error);
}

static bool sweep_mode(const struct sweep *sweep, const struct mode *mode, probed_error *error)
{
    struct point point = {.mode = mode};

    for (point.spacing = 0; point.spacing < sweep->unit->spacings; point.spacing++) {
        for (point.accumulators = 1; point.accumulators <= mode_most_accumulators(mode);
             point.accumulators++) {
            if (!mode_check(sweep->unit, mode, point.accumulators, point.spacing,
                            sweep->workspaces)) {
                fprintf(sweep->progress, "%s: wrong result with %u accumulators; skipped\n",
                        mode->name, point.accumulators);
                continue;
            }
            for (point.threads = 1; point.threads <= sweep->threads; point.threads++)
                if (!sweep_point(sweep, point, 0, error))
                    return false;
        }
    }
    return true;
}

static size_t points_of(const struct sweep *sweep, const struct mode *mode)
{
    return sweep->threads * sweep->unit->spacings * mode_most_accumulators(mode);
}

/* Those that match and that the unit really has: an M1 runs an M2's modes, and does less work. */
static size_t choose_modes(const struct sweep *sweep, struct mode modes[MODES_MAX],
                           probed_error *error)
{
    size_t listed = sweep->unit->list_modes(modes);
    size_t matched = 0;
    size_t count = 0;
    char glob[128];

    text_format(glob, sizeof glob, "*%s*", sweep->filter);
    for (size_t i = 0; i < listed; i++) {
        if (!key_matches(modes[i].name, glob))
            continue;
        matched++;
        if (mode_check(sweep->unit, &modes[i], 1, SPACING_NEAR, sweep->workspaces))
            modes[count++] = modes[i];
    }
    if (matched > count)
        fprintf(sweep->progress,
                "%zu modes fail their known-answer check on this chip, and are left out\n",
                matched - count);
    if (count == 0)
        error_set(error, PROBED_ERROR_UNAVAILABLE, "no mode of this %s matches \"%s\"",
                  sweep->unit->title, sweep->filter);
    return count;
}

bool sweep_run(struct sweep *sweep, probed_error *error)
{
    struct mode modes[MODES_MAX];
    size_t points_left = 0;

    if (!(sweep->workspaces = workspaces_new(sweep->threads, error)))
        return false;
    size_t count = choose_modes(sweep, modes, error);
    bool ok = count > 0;
    for (size_t i = 0; i < count; i++)
        points_left += points_of(sweep, &modes[i]);

    if (ok)
        fputs("test_name,z_spacing,num_z,bytes_per_z,num_threads,insn_total,ops_total,ns_elapsed,"
              "ops_unit\n",
              sweep->out);
    for (size_t i = 0; ok && i < count; i++) {
        fprintf(sweep->progress, "[%zu/%zu] %s; about %.0f s to go\n", i + 1, count, modes[i].name,
                (double)points_left * sweep->point_s * (1 + OVERHEAD_STINTS / STINTS));
        ok = sweep_mode(sweep, &modes[i], error);
        points_left -= points_of(sweep, &modes[i]);
    }
    free(sweep->workspaces);
    return ok;
}
