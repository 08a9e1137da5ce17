#include "daemon/once.h"

#include <stdlib.h>

#include "daemon/climate/climate.h"
#include "daemon/climate/watcher.h"
#include "daemon/supervisor.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"
#include "lib/host/machine.h"
#include "proto/codec.h"
#include "proto/json.h"

enum { SENSOR_PATIENCE_MS = 2000 };

struct once {
    struct state state;
    probed_error failure;
    struct climate climate;
    struct watcher watcher;
    uv_timer_t patience;
    enum group group; /* being measured */
};

/* Redrawn only when the worker has news: a timer would wake us while it times every core. */
static void show_progress(void *context, const char *activity)
{
    const struct once *once = context;
    char line[MESSAGE_SIZE];

    text_format(line, sizeof line, "measuring %s%s%s", group_names[once->group],
                *activity ? ": " : "", activity);
    terminal_show_status(line);
}

static void stop_looking(uv_timer_t *patience)
{
    watcher_close(&CONTAINER_OF(patience, struct once, patience)->watcher);
    uv_close((uv_handle_t *)patience, NULL);
}

static void on_observation(void *context, const struct observation *observation)
{
    struct once *once = context;

    climate_observe(&once->climate, &observation->conditions, 0, clock_monotonic());
    if (!once->climate.unsure)
        uv_timer_start(&once->patience, stop_looking, 0, 0);
}

static void read_climate(uv_loop_t *loop, const struct options *options, struct once *once)
{
    once->watcher = (struct watcher){.sysfs = options->sysfs,
                                     .interval_s = 1,
                                     .hurry = true,
                                     .on_observation = on_observation,
                                     .context = once};
    uv_timer_init(loop, &once->patience);
    uv_timer_start(&once->patience, stop_looking, SENSOR_PATIENCE_MS, 0);
    watcher_start(&once->watcher, loop);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void on_report(void *context, struct report *report)
{
    struct once *once = context;
    struct findings findings = {0};
    struct state next = {0};

    if (report->progress == REPORT_EARLY)
        return;
    if (report->progress == REPORT_FAILED)
        error_set(&once->failure, PROBED_ERROR_INTERNAL, "%s: %s", group_names[report->group],
                  report->failure);
    report->measured_at = clock_wall();
    report->thermal_state = once->climate.state;
    merge_report(&once->state, report, &next, &findings);
    findings_free(&findings);
    table_free(&once->state.table);
    once->state = next;
}

static void measure_group(uv_loop_t *loop, const struct options *options, enum group group,
                          const struct profile *known, struct once *once)
{
    once->group = group;
    show_progress(once, "");
    worker_start(loop, &(struct assignment){.options = options,
                                            .group = group,
                                            .scope = SCOPE_FULL,
                                            .asked = true,
                                            .known = known,
                                            .on_report = on_report,
                                            .on_progress = show_progress,
                                            .context = once});
    uv_run(loop, UV_RUN_DEFAULT);
    terminal_show_status("");
}

static struct profile *freeze(const struct state *state, probed_error *error)
{
    return profile_build(&state->table, 1, state_is_settled(state), error);
}

static bool print_profile(const struct profile *profile, probed_error *error)
{
    struct writer bytes = {0};

    codec_write_profile(&bytes, profile);
    bool ok = json_print_bytes(stdout, &bytes, error);
    writer_free(&bytes);
    return ok;
}

bool once_run(uv_loop_t *loop, const struct options *options, probed_error *error)
{
    struct once once = {0};
    struct machine machine;

    read_climate(loop, options, &once);
    if (once.climate.state == THERMAL_CRITICAL)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "the chip is critically hot; let it cool first");
    machine_read(options->sysfs, &machine);
    merge_start(&once.state, options->groups, GROUPS_ALL);
    machine_describe(&machine, &once.state.table);

    struct profile *profile = freeze(&once.state, error);
    GROUPS_EACH(group, options->groups) {
        if (!profile)
            break;
        measure_group(loop, options, group, profile, &once);
        free(profile);
        profile = freeze(&once.state, error);
    }

    bool ok = profile && print_profile(profile, error) &&
              (!once.failure.code || FAIL(error, once.failure.code, "%s", once.failure.message));
    free(profile);
    table_free(&once.state.table);
    return ok;
}
