#include "daemon/once.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/runner.h"
#include "daemon/thermal/policy.h"
#include "daemon/thermal/watcher.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"
#include "lib/host/load.h"
#include "lib/profile/groups.h"
#include "proto/codec.h"
#include "proto/form_codec.h"
#include "proto/json.h"
#include "proto/machine.h"
#include "proto/saved_profile.h"

enum { SENSOR_TIMEOUT_MS = 2000, LOAD_INTERVAL_MS = 500, RETRY_PAUSE_MS = 100 };

/* Groups take turns, so that one cannot use up the wait. */
static const double TURN_S = 5;

/* Even on an idle machine, readings are spread over this long. */
static const double SPREAD_S = 0.5;

struct once {
    struct state state;
    struct profile *profile;              /* of that state */
    struct form_table *tables[KINDS_MAX]; /* of each kind of core, if that group is asked for */
    struct machine machine;
    probed_error failure;
    probed_error lesser_failure; /* of a group that a profile can do without */
    bool forms_failed;
    struct thermal_policy thermal;
    struct watcher watcher;
    uv_timer_t sensor_timeout;
    struct runner runner;
    unsigned runs;
    double slept_s;
};

/* Redrawn only when the worker has news: a timer would wake us while it times every core. */
static void show_progress(void *context)
{
    const struct runner *runner = &((struct once *)context)->runner;
    char line[MESSAGE_SIZE];

    text_format(line, sizeof line, "%s %s",
                plan_only_waits(&runner->plan) ? "waiting for an idle core to measure"
                                               : "measuring",
                runner->activity);
    terminal_show_status(line);
}

static void stop_looking(uv_timer_t *sensor_timeout)
{
    watcher_close(&CONTAINER_OF(sensor_timeout, struct once, sensor_timeout)->watcher);
    uv_close((uv_handle_t *)sensor_timeout, NULL);
}

static void on_observation(void *context, const struct observation *observation)
{
    struct once *once = context;

    thermal_observe(&once->thermal, &observation->conditions, 0, clock_monotonic());
    if (!once->thermal.unsure)
        uv_timer_start(&once->sensor_timeout, stop_looking, 0, 0);
}

static void read_sensors(uv_loop_t *loop, const struct options *options, struct once *once)
{
    once->watcher = (struct watcher){.sysfs = options->sysfs,
                                     .interval_s = 1,
                                     .hurry = true,
                                     .on_observation = on_observation,
                                     .context = once};
    uv_timer_init(loop, &once->sensor_timeout);
    uv_timer_start(&once->sensor_timeout, stop_looking, SENSOR_TIMEOUT_MS, 0);
    watcher_start(&once->watcher, loop);
    uv_run(loop, UV_RUN_DEFAULT);
}

/* On failure the last profile stays. */
static bool freeze(struct once *once, probed_error *error)
{
    struct profile *profile =
        profile_build(&once->state.draft, 1, state_is_settled(&once->state), error);

    if (!profile)
        return false;
    free(once->profile);
    once->profile = profile;
    return true;
}

/* A table with no costs says why. */
static void explain_forms(struct once *once, size_t kind, const char *reason)
{
    struct form_builder builder = {0};

    once->forms_failed = true;
    if (form_table_measured_count(once->tables[kind]) > 0)
        return;
    form_builder_add(&builder,
                     &(struct form_entry){.name = FORM_ANY, .code = GAP_FAILED, .message = reason});

    struct form_table *table =
        form_builder_freeze(&builder, form_table_info(once->tables[kind]), &once->failure);
    form_builder_free(&builder);
    free(once->tables[kind]);
    once->tables[kind] = table;
}

static void on_report(void *context, const struct report *report, size_t kind)
{
    struct once *once = context;
    struct findings findings = {0};
    struct state next = {0};

    if (report->progress == REPORT_EARLY)
        return;
    if (report->progress == REPORT_FAILED)
        error_set(group_traits[report->group].holds_back_settling ? &once->failure
                                                                  : &once->lesser_failure,
                  PROBED_ERROR_INTERNAL, "%s: %s", group_names[report->group], report->failure);
    if (report->group == GROUP_INSTRUCTIONS && report->progress == REPORT_FAILED)
        explain_forms(once, kind, report->failure);
    if (report->group == GROUP_INSTRUCTIONS)
        return;
    once->slept_s += report->slept_s;
    merge_report(&once->state, report, &next, &findings);
    findings_free(&findings);
    draft_free(&once->state.draft);
    once->state = next;
    freeze(once, &once->failure);
}

static void measure(struct once *once, unsigned groups, enum scope scope, double wait_s)
{
    struct plan plan = {.trigger = TRIGGER_MANUAL, .groups = groups};

    if (!groups)
        return;
    GROUPS_EACH(group, groups)
        plan.scopes[group] = scope;
    runner_start(&once->runner, &plan, wait_s,
                 &(struct run){.id = once->runs++, .thermal_state = once->thermal.state});
    uv_run(once->runner.loop, UV_RUN_DEFAULT);
    terminal_show_status("");
}

static bool becomes_quiet(struct load_meter *load, double left_s)
{
    terminal_show_status("waiting for other programs to rest");
    load_restart(load);
    uv_sleep((unsigned)fmin(LOAD_INTERVAL_MS, ceil(left_s * 1e3)));
    terminal_show_status("");
    return load_is_ready(load) && !load_disturbs(load, load_take(load));
}

static void settle(const struct options *options, struct once *once)
{
    double end_s = clock_monotonic() + options->settle_s - once->slept_s;
    struct load_meter load;
    double left_s;

    load_init(&load, options->procfs);
    while (!once->failure.code && (left_s = end_s - clock_monotonic()) > 0) {
        unsigned noisy = state_noisy_groups(&once->state);
        unsigned disturbed = state_disturbed_groups(&once->state);

        /* A figure that is rejected each time must not keep a core busy. */
        if (noisy && once->runs > 2)
            uv_sleep(RETRY_PAUSE_MS);
        if (noisy)
            measure(once, noisy, SCOPE_NOISY, fmin(TURN_S, left_s / __builtin_popcount(noisy)));
        if (!noisy && !disturbed)
            return;
        if (disturbed && becomes_quiet(&load, fmax(0, end_s - clock_monotonic())))
            measure(once, disturbed, SCOPE_LIVE, 0);
    }
}

static const struct form_table *table_of(void *context, size_t kind)
{
    return kind < KINDS_MAX ? ((struct once *)context)->tables[kind] : NULL;
}

static void on_table(void *context, size_t kind, struct form_table *table)
{
    struct once *once = context;

    free(once->tables[kind]);
    once->tables[kind] = table;
}

static void on_kinds(void *context, const struct kind_list *kinds)
{
    struct once *once = context;

    for (size_t kind = 0; once->runner.options->instructions && kind < kinds->count; kind++)
        if (!once->tables[kind])
            once->tables[kind] = machine_empty_table(&once->machine, kind, &once->failure);
}

static bool tables_are_settled(struct once *once)
{
    for (size_t kind = 0; table_of(once, kind); kind++)
        if (!form_table_info(once->tables[kind])->settled)
            return false;
    return true;
}

static void measure_forms(const struct options *options, struct once *once)
{
    double end_s = clock_monotonic() + options->settle_s;

    on_kinds(once, &(struct kind_list){.count = 1});
    for (bool more = once->tables[0]; more;) {
        measure(once, GROUP_BIT(GROUP_INSTRUCTIONS), SCOPE_NOISY,
                fmax(0, end_s - clock_monotonic()));
        more = !once->failure.code && !once->forms_failed && !tables_are_settled(once) &&
               clock_monotonic() < end_s;
    }
}

/* The first kind's table is `instructions`, and another's has "." and its name after that. */
static bool print_profile(const struct once *once, probed_error *error)
{
    struct writer bytes = {0};
    size_t count = 0;

    while (count < KINDS_MAX && once->tables[count])
        count++;
    codec_begin_profile(&bytes, once->profile, count);
    for (size_t kind = 0; kind < count; kind++) {
        char name[KEY_SIZE] = "instructions";

        if (kind > 0)
            text_append(name, sizeof name, ".%s", form_table_info(once->tables[kind])->kind);
        write_text(&bytes, name);
        codec_write_forms(&bytes, once->tables[kind], &(struct form_selection){0});
    }
    bool ok = json_print_bytes(stdout, &bytes, error);
    writer_free(&bytes);
    return ok;
}

/* A profile whose cpu or memory group failed is printed, but not saved: programs would trust it. */
static bool deliver(const struct options *options, const struct once *once, probed_error *error)
{
    if (!options->save && !print_profile(once, error))
        return false;
    if (once->failure.code)
        return FAIL(error, once->failure.code, "%s", once->failure.message);
    if (options->save &&
        !saved_profile_write(options->save, once->profile,
                             (const struct form_table *const *)once->tables, KINDS_MAX, error))
        return false;
    return !once->lesser_failure.code ||
           FAIL(error, once->lesser_failure.code, "%s", once->lesser_failure.message);
}

bool once_run(uv_loop_t *loop, const struct options *options, probed_error *error)
{
    struct once once = {0};

    once.runner = (struct runner){.loop = loop,
                                  .options = options,
                                  .known = &once.profile,
                                  .table = table_of,
                                  .on_table = on_table,
                                  .on_kinds = on_kinds,
                                  .on_report = on_report,
                                  .on_activity = show_progress,
                                  .context = &once};
    read_sensors(loop, options, &once);
    if (once.thermal.state == THERMAL_CRITICAL)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "the chip is critically hot; let it cool first");
    machine_read(options->sysfs, &once.machine);
    merge_start(&once.state, options->groups, GROUPS_PROFILE);
    machine_describe(&once.machine, &once.state.draft);
    if (!freeze(&once, error)) {
        draft_free(&once.state.draft);
        return false;
    }

    measure(&once, options->groups, SCOPE_FULL,
            fmin(BRIEF_WAIT_S, fmax(SPREAD_S, options->settle_s / 2)));
    settle(options, &once);
    if (options->instructions)
        measure_forms(options, &once);
    runner_forget(&once.runner, GROUPS_PROFILE);

    if (!once.failure.code && !once.lesser_failure.code &&
        (state_noisy_groups(&once.state) || state_disturbed_groups(&once.state) ||
         !tables_are_settled(&once)))
        log_warning("some figures are still noisy; stop other programs, or raise --settle from %g",
                    options->settle_s);
    bool ok = deliver(options, &once, error);
    free(once.profile);
    for (size_t kind = 0; kind < KINDS_MAX; kind++)
        free(once.tables[kind]);
    draft_free(&once.state.draft);
    return ok;
}
