#include "daemon/events.h"

#include "daemon/log.h"
#include "daemon/restore.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

static bool is_same(const struct machine *a, const struct machine *b)
{
    return text_equal(a->id, b->id) && text_equal(a->gpu_id, b->gpu_id) &&
           text_equal(a->boot_id, b->boot_id);
}

static void change_machine(struct coordinator *coordinator, const struct machine *machine)
{
    bool other_cpu = !text_equal(machine->id, coordinator->machine.id);
    /* A process sees another boot when it is restored from an image. */
    bool other_boot = !text_equal(machine->boot_id, coordinator->machine.boot_id);
    bool same_model = text_equal(machine->model_id, coordinator->machine.model_id);
    probed_error error;

    log_info("the %s changed", other_cpu    ? "CPU model, microcode or CPU set"
                               : other_boot ? "boot"
                                            : "GPU or its driver");
    coordinator_abort(coordinator, OUTCOME_DISCARDED, "the hardware changed meanwhile");
    coordinator->machine = *machine;
    if (other_cpu) {
        draft_free(&coordinator->state.draft);
        coordinator->state = (struct state){0};
        runner_forget(&coordinator->runner, GROUPS_PROFILE);
    }
    if (other_cpu)
        restore_other_tables(coordinator);
    if (other_boot || !same_model)
        scheduler_request(&coordinator->scheduler, TRIGGER_HARDWARE, GROUP_BIT(GROUP_INSTRUCTIONS),
                          clock_monotonic());
    if (!coordinator_adopt_state(coordinator,
                                 other_cpu || other_boot ? GROUPS_PROFILE : GROUP_BIT(GROUP_GPU),
                                 TRIGGER_HARDWARE, &error))
        log_error("cannot publish: %s", error.message);
}

/* Returns whether a change awaits confirmation: one failed read must not cost the profile. */
static bool check_machine(struct events *events, const struct machine *seen)
{
    struct coordinator *coordinator = events->coordinator;
    bool unreadable =
        !*seen->boot_id && *coordinator->machine.boot_id; /* as when out of descriptors */
    bool confirmed = is_same(seen, &events->suspected);

    events->suspected = *seen;
    if (unreadable || is_same(seen, &coordinator->machine))
        return false;
    if (confirmed)
        change_machine(coordinator, seen);
    return !confirmed;
}

static void change_thermal_state(struct coordinator *coordinator)
{
    struct runner *runner = &coordinator->runner;

    coordinator->scheduler.critical = coordinator->thermal.state == THERMAL_CRITICAL;
    (coordinator->scheduler.critical ? log_warning : log_info)(
        "the thermal state is %s", thermal_names[coordinator->thermal.state]);
    coordinator->on_status(coordinator->context);
    if (!coordinator->scheduler.critical)
        return;
    coordinator_refuse_callers(coordinator, "the chip is critically hot");
    if (runner_has_worker(runner) && runner->plan.scopes[runner_group(runner)] != SCOPE_LIGHT) {
        /* As a failure it backs off, in case the probe itself is what overheats the chip. */
        runner->verdict.failed |= GROUP_BIT(runner_group(runner)) & GROUPS_PROFILE;
        coordinator_abort(coordinator, OUTCOME_DISCARDED, "the chip became critically hot");
    }
}

static void on_observation(void *context, const struct observation *observation)
{
    struct events *events = context;
    struct coordinator *coordinator = events->coordinator;
    struct thermal_policy *thermal = &coordinator->thermal;
    enum thermal_state before = thermal->state;
    double now_s = clock_monotonic();
    unsigned triggers =
        thermal_observe(thermal, &observation->conditions, observation->speed, now_s);

    if (thermal->state != before)
        change_thermal_state(coordinator);
    for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++)
        if (triggers & TRIGGER_BIT(trigger))
            scheduler_request(&coordinator->scheduler, trigger, GROUPS_PROFILE, now_s);
    coordinator_check_resume(coordinator);

    events->watcher.hurry = check_machine(events, &observation->machine) || thermal->unsure;
    /* Where threads roam between kinds of core, the clock check would only see that. */
    events->watcher.check_speed = thermal_wants_speed(thermal) && os_roaming_cpu() < 0;
    coordinator->scheduler.watching = thermal->change_pending;
    if (!thermal->unsure)
        coordinator->sensors_due_s = 0;
    coordinator_advance(coordinator);
}

void events_start(struct events *events, uv_loop_t *loop, struct coordinator *coordinator)
{
    events->coordinator = coordinator;
    events->watcher = (struct watcher){.sysfs = coordinator->options->sysfs,
                                       .interval_s = coordinator->options->poll_interval_s,
                                       .on_observation = on_observation,
                                       .context = events};
    watcher_start(&events->watcher, loop);
}

void events_close(struct events *events)
{
    watcher_close(&events->watcher);
}
