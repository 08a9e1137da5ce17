#include "lib/probes/matrix/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/profile/key.h"

/* A trial this long says how many trips fill a point's time. */
static const double TRIAL_SHARE = 1.0 / 16;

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

static uint64_t choose_trips(const struct sweep *sweep, struct kernel kernel)
{
    double wanted_ns = sweep->point_s * 1e9;
    uint64_t trips = 1;
    double ns;

    while ((ns = time_ns(sweep, kernel, trips)) < TRIAL_SHARE * wanted_ns)
        trips *= 2;
    /* Twice, as the first may have been interrupted. */
    return (uint64_t)ceil((double)trips * wanted_ns /
                          fmax(1, fmin(ns, time_ns(sweep, kernel, trips))));
}

bool sweep_point(const struct sweep *sweep, struct point point, uint64_t trips, probed_error *error)
{
    const struct mode *mode = point.mode;
    struct team *team = team_open(sweep->cores, point.threads, error);
    struct kernel kernel = {0};

    if (!team)
        return false;
    for (size_t i = point.threads; i-- > 0;)
        kernel = mode_kernel(sweep->unit, mode, point.accumulators, point.spacing,
                             &sweep->workspaces[i]);
    kernel = team_kernel(team, kernel, sizeof *sweep->workspaces);
    if (trips == 0)
        trips = choose_trips(sweep, kernel);
    double ns = time_ns(sweep, kernel, trips);
    team_close(team);

    uint64_t instructions = trips * (uint64_t)kernel.steps_per_trip;
    fprintf(sweep->out, "%s,%s,%u,%u,%zu,%" PRIu64 ",%" PRIu64 ",%.0f,%s\n", mode->name,
            point.spacing == SPACING_NEAR ? "near" : "far", point.accumulators,
            mode->accumulator_bytes, point.threads, instructions, instructions * mode->ops, ns,
            lane_types[mode->input].real ? "GFLOPS" : "GOPS");
    return fflush(sweep->out) == 0 || FAIL_ERRNO(error, "cannot write the results");
}

static bool sweep_mode(const struct sweep *sweep, const struct mode *mode, probed_error *error)
{
    struct point point = {.mode = mode};

    for (point.spacing = 0; point.spacing < sweep->unit->spacings; point.spacing++) {
        for (point.accumulators = 1;
             point.accumulators <= size_min(mode->accumulators, ACCUMULATORS_MAX);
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
    return size_min(mode->accumulators, ACCUMULATORS_MAX) * sweep->unit->spacings * sweep->threads;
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
                (double)points_left * sweep->point_s * (1 + 4 * TRIAL_SHARE));
        ok = sweep_mode(sweep, &modes[i], error);
        points_left -= points_of(sweep, &modes[i]);
    }
    free(sweep->workspaces);
    return ok;
}
