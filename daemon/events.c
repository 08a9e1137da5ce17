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

static void change_machine(struct cycle *cycle, const struct machine *machine)
{
    bool other_cpu = !text_equal(machine->id, cycle->machine.id);
    /* A process sees another boot when it is restored from an image. */
    bool other_boot = !text_equal(machine->boot_id, cycle->machine.boot_id);
    bool same_model = text_equal(machine->model_id, cycle->machine.model_id);
    probed_error error;

    log_info("the %s changed", other_cpu    ? "CPU model, microcode or CPU set"
                               : other_boot ? "boot"
                                            : "GPU or its driver");
    cycle_abort(cycle, OUTCOME_DISCARDED, "the hardware changed meanwhile");
    cycle->machine = *machine;
    if (other_cpu) {
        table_free(&cycle->state.table);
        cycle->state = (struct state){0};
        runner_forget(&cycle->runner, GROUPS_PROFILE);
    }
    if (other_cpu)
        restore_other_tables(cycle);
    if (other_boot || !same_model)
        scheduler_request(&cycle->scheduler, TRIGGER_HARDWARE, GROUP_BIT(GROUP_INSTRUCTIONS),
                          clock_monotonic());
    if (!cycle_adopt_state(cycle, other_cpu || other_boot ? GROUPS_PROFILE : GROUP_BIT(GROUP_GPU),
                           TRIGGER_HARDWARE, &error))
        log_error("cannot publish: %s", error.message);
}

/* Returns whether a change awaits confirmation: one failed read must not cost the profile. */
static bool check_machine(struct events *events, const struct machine *seen)
{
    struct cycle *cycle = events->cycle;
    bool unreadable = !*seen->boot_id && *cycle->machine.boot_id; /* as when out of descriptors */
    bool confirmed = is_same(seen, &events->suspected);

    events->suspected = *seen;
    if (unreadable || is_same(seen, &cycle->machine))
        return false;
    if (confirmed)
        change_machine(cycle, seen);
    return !confirmed;
}

static void change_thermal_state(struct cycle *cycle)
{
    struct runner *runner = &cycle->runner;

    cycle->scheduler.critical = cycle->thermal.state == THERMAL_CRITICAL;
    (cycle->scheduler.critical ? log_warning : log_info)("the thermal state is %s",
                                                         thermal_names[cycle->thermal.state]);
    cycle->on_status(cycle->context);
    if (!cycle->scheduler.critical)
        return;
    cycle_refuse_callers(cycle, "the chip is critically hot");
    if (runner_has_worker(runner) && runner->plan.scopes[runner_group(runner)] != SCOPE_LIGHT) {
        /* As a failure it backs off, in case the probe itself is what overheats the chip. */
        runner->verdict.failed |= GROUP_BIT(runner_group(runner)) & GROUPS_PROFILE;
        cycle_abort(cycle, OUTCOME_DISCARDED, "the chip became critically hot");
    }
}

static void on_observation(void *context, const struct observation *observation)
{
    struct events *events = context;
    struct cycle *cycle = events->cycle;
    struct thermal_policy *thermal = &cycle->thermal;
    enum thermal_state before = thermal->state;
    double now_s = clock_monotonic();
    unsigned triggers =
        thermal_observe(thermal, &observation->conditions, observation->speed, now_s);

    if (thermal->state != before)
        change_thermal_state(cycle);
    for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++)
        if (triggers & TRIGGER_BIT(trigger))
            scheduler_request(&cycle->scheduler, trigger, GROUPS_PROFILE, now_s);
    cycle_check_resume(cycle);

    events->watcher.hurry = check_machine(events, &observation->machine) || thermal->unsure;
    /* Where threads roam between kinds of core, the clock check would only see that. */
    events->watcher.check_speed = thermal_wants_speed(thermal) && os_roaming_cpu() < 0;
    cycle->scheduler.watching = thermal->change_pending;
    if (!thermal->unsure)
        cycle->sensors_due_s = 0;
    cycle_advance(cycle);
}

void events_start(struct events *events, uv_loop_t *loop, struct cycle *cycle)
{
    events->cycle = cycle;
    events->watcher = (struct watcher){.sysfs = cycle->options->sysfs,
                                       .interval_s = cycle->options->poll_interval_s,
                                       .on_observation = on_observation,
                                       .context = events};
    watcher_start(&events->watcher, loop);
}

void events_close(struct events *events)
{
    watcher_close(&events->watcher);
}
