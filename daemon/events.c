/* What the daemon does when the machine changes under it. */
#include "daemon/daemon.h"
#include "daemon/log.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* Less than this is the time between reading two clocks. */
static const double SLEEP_MIN_S = 0.2;

bool events_adopt_state(struct daemon *daemon, unsigned stale, enum trigger trigger,
                        probed_error *error)
{
    merge_start(&daemon->state, daemon->options->groups, stale);
    machine_describe(&daemon->machine, &daemon->state.table);
    if (!publisher_publish(&daemon->publisher, &daemon->state, error))
        return false;
    scheduler_request(&daemon->scheduler, trigger, state_groups_with(&daemon->state, GAP_PENDING),
                      clock_monotonic());
    scheduler_retry(&daemon->scheduler, state_groups_with(&daemon->state, GAP_FAILED),
                    clock_monotonic());
    cycle_store(daemon, NULL);
    return true;
}

bool events_check_resume(struct daemon *daemon)
{
    double suspended_s = os_suspended_s();

    if (suspended_s < daemon->suspended_s + SLEEP_MIN_S)
        return false;
    daemon->suspended_s = suspended_s;
    cycle_abort(daemon, OUTCOME_DISCARDED, "the machine slept meanwhile");
    scheduler_request(&daemon->scheduler, TRIGGER_RESUME, GROUPS_PROFILE, clock_monotonic());
    return true;
}

static bool is_same(const struct machine *a, const struct machine *b)
{
    return text_equal(a->id, b->id) && text_equal(a->gpu_id, b->gpu_id) &&
           text_equal(a->boot_id, b->boot_id);
}

static void change_machine(struct daemon *daemon, const struct machine *machine)
{
    bool other_cpu = !text_equal(machine->id, daemon->machine.id);
    /* A process sees another boot when it is restored from an image. */
    bool other_boot = !text_equal(machine->boot_id, daemon->machine.boot_id);
    probed_error error;

    log_info("the %s changed", other_cpu    ? "CPU model, microcode or CPU set"
                               : other_boot ? "boot"
                                            : "GPU or its driver");
    cycle_abort(daemon, OUTCOME_DISCARDED, "the hardware changed meanwhile");
    daemon->machine = *machine;
    if (other_cpu) {
        table_free(&daemon->state.table);
        daemon->state = (struct state){0};
        runner_forget(&daemon->runner, GROUPS_PROFILE);
    }
    if (other_cpu || other_boot) {
        table_runner_restart(&daemon->table_runner, daemon->table_callers || daemon->mixed_callers);
        table_publisher_restore(&daemon->table, machine);
    }
    if (!events_adopt_state(daemon, other_cpu || other_boot ? GROUPS_PROFILE : GROUP_BIT(GROUP_GPU),
                            TRIGGER_HARDWARE, &error))
        log_error("cannot publish: %s", error.message);
}

/* Returns whether a change awaits confirmation: one failed read must not cost the profile. */
static bool check_machine(struct daemon *daemon, const struct machine *seen)
{
    bool unreadable = !*seen->boot_id && *daemon->machine.boot_id; /* as when out of descriptors */
    bool confirmed = is_same(seen, &daemon->suspected);

    daemon->suspected = *seen;
    if (unreadable || is_same(seen, &daemon->machine))
        return false;
    if (confirmed)
        change_machine(daemon, seen);
    return !confirmed;
}

static void change_thermal_state(struct daemon *daemon)
{
    struct runner *runner = &daemon->runner;

    daemon->scheduler.critical = daemon->thermal.state == THERMAL_CRITICAL;
    (daemon->scheduler.critical ? log_warning : log_info)("the thermal state is %s",
                                                          thermal_names[daemon->thermal.state]);
    daemon_tell_status(daemon);
    if (!daemon->scheduler.critical)
        return;
    cycle_refuse_callers(daemon, "the chip is critically hot");
    table_runner_pause(&daemon->table_runner);
    if (runner_has_worker(runner) && runner->plan.scopes[runner_group(runner)] != SCOPE_LIGHT) {
        /* As a failure it backs off, in case the probe itself is what overheats the chip. */
        runner->verdict.failed |= GROUP_BIT(runner_group(runner));
        cycle_abort(daemon, OUTCOME_DISCARDED, "the chip became critically hot");
    }
}

void events_on_observation(void *context, const struct observation *observation)
{
    struct daemon *daemon = context;
    struct thermal_policy *thermal = &daemon->thermal;
    enum thermal_state before = thermal->state;
    double now_s = clock_monotonic();
    unsigned triggers =
        thermal_observe(thermal, &observation->conditions, observation->speed, now_s);

    if (thermal->state != before)
        change_thermal_state(daemon);
    for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++)
        if (triggers & TRIGGER_BIT(trigger))
            scheduler_request(&daemon->scheduler, trigger, GROUPS_PROFILE, now_s);
    events_check_resume(daemon);

    daemon->watcher.hurry = check_machine(daemon, &observation->machine) || thermal->unsure;
    /* Where threads roam between kinds of core, the clock check would only see that. */
    daemon->watcher.check_speed = thermal_wants_speed(thermal) && os_roaming_cpu() < 0;
    daemon->scheduler.watching = thermal->change_pending;
    if (!thermal->unsure)
        daemon->blind_until_s = 0;
    cycle_advance(daemon);
}
