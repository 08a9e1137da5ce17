/* A run's way from the scheduler to the profile, the database and whoever asked for it. */
#include <inttypes.h>
#include <math.h>

#include "daemon/daemon.h"
#include "daemon/log.h"
#include "lib/base/clock.h"

/* Long enough that a pause between two jobs is not taken for a quiet machine. */
static const double LOAD_INTERVAL_S = 2;

void cycle_store(struct daemon *daemon, const struct findings *findings)
{
    struct commit *commit = allocate(sizeof *commit);

    commit->machine = daemon->machine;
    commit->generation = daemon->publisher.generation;
    commit->state.measured = daemon->state.measured;
    table_add_all(&commit->state.table, &daemon->state.table);
    commit->has_state = !commit->state.table.out_of_memory;
    commit->run = daemon->runner.run;
    if (findings)
        commit->findings = *findings;
    archive_commit(&daemon->archive, commit);
}

static void answer_callers(struct ticket **callers, const struct writer *result,
                           const probed_error *error)
{
    while (*callers) {
        struct ticket *ticket = *callers;

        *callers = ticket->next;
        server_answer(ticket, result, error);
    }
}

static void move_callers(struct ticket **from, struct ticket **to)
{
    while (*to)
        to = &(*to)->next;
    *to = *from;
    *from = NULL;
}

static void finish_run(struct daemon *daemon, double now_s)
{
    struct runner *runner = &daemon->runner;
    const struct run *run = &daemon->last_run;
    bool stored = daemon->archive.waiting_count == 0;
    struct writer result = {0};

    runner->verdict.noisy = state_noisy_groups(&daemon->state);
    runner->verdict.disturbed = state_disturbed_groups(&daemon->state);
    runner_forget(runner, ~runner->verdict.noisy);
    scheduler_finished(&daemon->scheduler, &runner->plan, &runner->verdict, now_s);
    if (!plan_only_waits(&runner->plan)) {
        thermal_run_ended(&daemon->thermal, runner->verdict.seconds, now_s);
        load_restart(&daemon->load);
    }
    daemon->last_run = runner_take(runner);
    if (stored) /* the id is higher if the database could not be read when it was chosen */
        daemon->last_run.id = daemon->archive.last_run_id;
    (run->outcome == OUTCOME_OK ? log_info : log_warning)(
        "run %" PRIu64 " (%s): %s in %.1f s%s%s", run->id, trigger_names[run->trigger],
        outcome_names[run->outcome], run->seconds, *run->message ? ": " : "", run->message);
    daemon_tell_status(daemon);

    /* The callers of a discarded run get the one that replaces it. */
    if (run->outcome == OUTCOME_DISCARDED)
        move_callers(&daemon->current_callers, &daemon->next_callers);
    if (!daemon->next_callers)
        scheduler_cancel(&daemon->scheduler, TRIGGER_MANUAL);
    run_write(&result, run, 1);
    write_bool_field(&result, "stored", stored);
    answer_callers(&daemon->current_callers, &result, NULL);
    writer_free(&result);
}

static void start_run(struct daemon *daemon, const struct plan *plan)
{
    uint64_t last_id = daemon->last_run.id > daemon->archive.last_run_id
                           ? daemon->last_run.id
                           : daemon->archive.last_run_id;

    if (plan->trigger == TRIGGER_MANUAL)
        move_callers(&daemon->next_callers, &daemon->current_callers);
    if (!plan_only_waits(plan)) {
        thermal_run_started(&daemon->thermal);
        table_runner_pause(&daemon->table_runner);
    }
    runner_start(&daemon->runner, plan,
                 &(struct run){.id = last_id + 1,
                               .thermal_state = daemon->thermal.state,
                               .celsius = daemon->thermal.celsius});
    daemon_tell_status(daemon);
}

static void on_alarm(uv_timer_t *alarm)
{
    cycle_advance(CONTAINER_OF(alarm, struct daemon, alarm));
}

static void set_alarm(struct daemon *daemon, double wake_s)
{
    if (isfinite(wake_s))
        uv_timer_start(&daemon->alarm, on_alarm,
                       (uint64_t)(fmax(0, wake_s - clock_monotonic()) * 1e3) + 1, 0);
}

/* Asks for the figures that other programs spoiled, once those rest. Returns when to look again. */
static double watch_load(struct daemon *daemon, double now_s)
{
    unsigned groups = state_disturbed_groups(&daemon->state);
    struct load_meter *load = &daemon->load;

    if (!groups)
        return INFINITY;
    if (now_s >= load->started_s + LOAD_INTERVAL_S && !load_disturbs(load, load_take(load)))
        scheduler_heal(&daemon->scheduler, groups, now_s);
    return load->started_s + LOAD_INTERVAL_S;
}

static double mind_waiting_retry(struct daemon *daemon)
{
    double now_s = clock_monotonic();
    double look_s = watch_load(daemon, now_s);

    if (scheduler_has_work(&daemon->scheduler, now_s))
        runner_hurry(&daemon->runner);
    return look_s;
}

/* Returns when to be called again. */
static double advance_runs(struct daemon *daemon)
{
    double wake_s = daemon->blind_until_s;
    struct plan plan;

    if (runner_has_worker(&daemon->runner))
        return plan_only_waits(&daemon->runner.plan) ? mind_waiting_retry(daemon) : INFINITY;
    if (daemon->runner.run.id) {
        if (!publisher_is_idle(&daemon->publisher) || !archive_is_idle(&daemon->archive))
            return INFINITY;
        finish_run(daemon, clock_monotonic());
    }
    events_check_resume(daemon);

    double now_s = clock_monotonic();
    double look_s = watch_load(daemon, now_s);
    if (now_s >= daemon->blind_until_s) {
        daemon->blind_until_s = 0;
        if (scheduler_next(&daemon->scheduler, now_s, &plan, &wake_s)) {
            start_run(daemon, &plan);
            wake_s = INFINITY;
        }
    }
    return fmin(wake_s, look_s);
}

static void request_run(struct daemon *daemon, unsigned groups, struct ticket **callers)
{
    move_callers(callers, &daemon->next_callers);
    scheduler_request(&daemon->scheduler, TRIGGER_MANUAL, groups, clock_monotonic());
}

static void answer_table_callers(struct daemon *daemon)
{
    const struct run *run = &daemon->table_runner.run;
    struct writer result = {0};

    if (run->outcome == OUTCOME_RUNNING || !table_publisher_is_idle(&daemon->table))
        return;
    if (run->outcome == OUTCOME_OK && daemon->mixed_callers)
        request_run(daemon, daemon->mixed_groups, &daemon->mixed_callers);
    daemon->mixed_groups = 0;
    move_callers(&daemon->mixed_callers, &daemon->table_callers);
    run_write(&result, run, 1);
    write_bool_field(&result, "stored", daemon->table.stored);
    answer_callers(&daemon->table_callers, &result, NULL);
    writer_free(&result);
}

void cycle_advance(void *context)
{
    struct daemon *daemon = context;

    if (daemon->stopping)
        return;
    answer_table_callers(daemon);

    double wake_s = advance_runs(daemon);
    if (!cycle_is_measuring(daemon) && daemon->blind_until_s == 0 && !daemon->scheduler.critical)
        wake_s = fmin(wake_s, table_runner_advance(&daemon->table_runner, clock_monotonic()));
    set_alarm(daemon, wake_s);
}

void cycle_on_report(void *context, const struct report *report)
{
    struct daemon *daemon = context;
    struct findings findings = {0};
    struct state next = {0};
    probed_error error;

    /* Early figures only fill a void: beside a whole profile they would be one more generation. */
    if (report->progress == REPORT_EARLY &&
        !(state_unfinished_groups(&daemon->state) & GROUP_BIT(report->group)))
        return;
    merge_report(&daemon->state, report, &next, &findings);
    if (!publisher_publish(&daemon->publisher, &next, &error))
        log_error("cannot publish: %s", error.message);

    /* The final report repeats the early ones, so the state moves only with it. */
    if (report->progress == REPORT_EARLY || next.table.out_of_memory) {
        table_free(&next.table);
        findings_free(&findings);
        return;
    }
    GAPS_EACH(gap, &findings.rejected)
        log_warning("rejected %s: %s", gap->key, gap->message);
    table_free(&daemon->state.table);
    daemon->state = next;
    cycle_store(daemon, &findings);
}

void cycle_measure(struct daemon *daemon, unsigned groups, struct ticket *ticket)
{
    if (groups & GROUP_BIT(GROUP_INSTRUCTIONS)) {
        groups &= GROUPS_PROFILE;
        daemon->mixed_groups |= groups;
        move_callers(&ticket, groups ? &daemon->mixed_callers : &daemon->table_callers);
        table_runner_restart(&daemon->table_runner, true);
    } else {
        request_run(daemon, groups, &ticket);
    }
    cycle_advance(daemon);
}

void cycle_abort(struct daemon *daemon, enum outcome outcome, const char *why)
{
    table_runner_pause(&daemon->table_runner);
    if (!runner_has_worker(&daemon->runner))
        return;
    runner_abort(&daemon->runner, outcome, why);
    cycle_store(daemon, NULL);
}

void cycle_refuse_callers(struct daemon *daemon, const char *why)
{
    probed_error error;

    error_set(&error, PROBED_ERROR_UNAVAILABLE, "%s", why);
    answer_callers(&daemon->current_callers, NULL, &error);
    answer_callers(&daemon->next_callers, NULL, &error);
    answer_callers(&daemon->table_callers, NULL, &error);
    answer_callers(&daemon->mixed_callers, NULL, &error);
    scheduler_cancel(&daemon->scheduler, TRIGGER_MANUAL);
}

bool cycle_is_measuring(const struct daemon *daemon)
{
    return (daemon->runner.run.id &&
            (!plan_only_waits(&daemon->runner.plan) || daemon->runner.verdict.cut_short)) ||
           (daemon->blind_until_s > 0 && state_unfinished_groups(&daemon->state));
}
