#include "daemon/cycle.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/log.h"
#include "daemon/restore.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/table/form_rules.h"

/* Long enough that a pause between two jobs is not taken for a quiet machine. */
static const double LOAD_INTERVAL_S = 2;

/* Less than this is the time between reading two clocks. */
static const double SLEEP_MIN_S = 0.2;

void cycle_store(struct cycle *cycle, const struct findings *findings)
{
    struct commit *commit = allocate(sizeof *commit);

    commit->machine = cycle->machine;
    commit->generation = cycle->publisher->generation;
    commit->state.measured = cycle->state.measured;
    table_add_all(&commit->state.table, &cycle->state.table);
    commit->has_state = !commit->state.table.out_of_memory;
    commit->run = cycle->runner.run;
    if (findings)
        commit->findings = *findings;
    archive_commit(cycle->archive, commit);
}

struct stored_table cycle_label_table(const struct cycle *cycle, size_t kind,
                                      struct form_table *table)
{
    struct stored_table stored = {.table = table, .kind_count = cycle->kinds.count};

    text_copy(stored.model_id, sizeof stored.model_id, cycle->machine.model_id);
    text_copy(stored.design, sizeof stored.design, cycle->kinds.designs[kind]);
    return stored;
}

void cycle_store_table(struct cycle *cycle, size_t kind)
{
    const struct form_table *table = publisher_table(cycle->publisher, kind);

    if (!table || form_table_count(table) == 0)
        return;

    size_t size = form_table_size(table);
    struct stored_table stored =
        cycle_label_table(cycle, kind, memcpy(allocate(size), table, size));
    archive_store_table(cycle->archive, kind, &stored);
}

static const struct form_table *served_table(void *context, size_t kind)
{
    return publisher_table(((struct cycle *)context)->publisher, kind);
}

static void on_table(void *context, size_t kind, struct form_table *table)
{
    publisher_publish_table(((struct cycle *)context)->publisher, kind, table);
    cycle_store_table(context, kind);
}

bool cycle_adopt_state(struct cycle *cycle, unsigned stale, enum trigger trigger,
                       probed_error *error)
{
    merge_start(&cycle->state, cycle->options->groups, stale);
    machine_describe(&cycle->machine, &cycle->state.table);
    if (!publisher_publish(cycle->publisher, &cycle->state, error))
        return false;
    scheduler_request(&cycle->scheduler, trigger, state_groups_with(&cycle->state, GAP_PENDING),
                      clock_monotonic());
    scheduler_retry(&cycle->scheduler, state_groups_with(&cycle->state, GAP_FAILED),
                    clock_monotonic());
    cycle_store(cycle, NULL);
    return true;
}

bool cycle_check_resume(struct cycle *cycle)
{
    double suspended_s = os_suspended_s();

    if (suspended_s < cycle->suspended_s + SLEEP_MIN_S)
        return false;
    cycle->suspended_s = suspended_s;
    cycle_abort(cycle, OUTCOME_DISCARDED, "the machine slept meanwhile");
    scheduler_request(&cycle->scheduler, TRIGGER_RESUME, GROUPS_PROFILE, clock_monotonic());
    return true;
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

static void finish_run(struct cycle *cycle, double now_s)
{
    struct runner *runner = &cycle->runner;
    const struct run *run = &cycle->last_run;
    bool stored = cycle->archive->waiting_count == 0;
    struct writer result = {0};

    runner->verdict.noisy = state_noisy_groups(&cycle->state);
    runner->verdict.disturbed = state_disturbed_groups(&cycle->state);
    runner_forget(runner, ~runner->verdict.noisy);
    scheduler_finished(&cycle->scheduler, &runner->plan, &runner->verdict, now_s);
    if (!plan_only_waits(&runner->plan)) {
        thermal_run_ended(&cycle->thermal, runner->verdict.seconds, now_s);
        load_restart(&cycle->load);
    }
    cycle->last_run = runner_take(runner);
    if (stored) /* the id is higher if the database could not be read when it was chosen */
        cycle->last_run.id = cycle->archive->last_run_id;
    (run->outcome == OUTCOME_OK ? log_info : log_warning)(
        "run %" PRIu64 " (%s): %s in %.1f s%s%s", run->id, trigger_names[run->trigger],
        outcome_names[run->outcome], run->seconds, *run->message ? ": " : "", run->message);
    cycle->on_status(cycle->context);

    /* The callers of a discarded run get the one that replaces it. */
    if (run->outcome == OUTCOME_DISCARDED)
        move_callers(&cycle->current_callers, &cycle->next_callers);
    if (!cycle->next_callers)
        scheduler_cancel(&cycle->scheduler, TRIGGER_MANUAL);
    run_write(&result, run, 1);
    write_bool_field(&result, "stored", stored);
    answer_callers(&cycle->current_callers, &result, NULL);
    writer_free(&result);
}

static void finish_tables_run(struct cycle *cycle)
{
    struct runner *runner = &cycle->runner;
    struct run run = runner_take(runner);

    for (size_t kind = 0; kind < cycle->kinds.count; kind++)
        runner->verdict.noisy |= cycle->publisher->tables[kind].settled ? 0 : run.groups;
    scheduler_finished(&cycle->scheduler, &runner->plan, &runner->verdict, clock_monotonic());
    if (run.outcome == OUTCOME_DISCARDED)
        return;
    if (run.outcome == OUTCOME_FAILED)
        log_warning("failed in %.1f s: %s", run.seconds, run.message);
    else
        log_info("instructions: %s in %.1f s", runner->verdict.noisy ? "not settled" : "settled",
                 run.seconds);
    if (!cycle->tables_asked)
        cycle->tables_run = run;
}

static void start_run(struct cycle *cycle, const struct plan *plan)
{
    uint64_t last_id = cycle->last_run.id > cycle->archive->last_run_id
                           ? cycle->last_run.id
                           : cycle->archive->last_run_id;
    bool is_tables = plan_is_tables(plan);

    for (size_t kind = 0; is_tables && cycle->tables_asked && kind < cycle->kinds.count; kind++) {
        const struct form_table *served = served_table(cycle, kind);
        struct form_table *table = served ? form_table_outdate(served, clock_wall(), NULL) : NULL;

        if (table)
            on_table(cycle, kind, table);
    }
    cycle->tables_asked &= !is_tables;
    if (plan->trigger == TRIGGER_MANUAL && !is_tables)
        move_callers(&cycle->next_callers, &cycle->current_callers);
    if (!plan_only_waits(plan) && !is_tables)
        thermal_run_started(&cycle->thermal);
    runner_start(&cycle->runner, plan, plan_wait_s(plan, cycle->options->settle_s),
                 &(struct run){.id = is_tables ? 0 : last_id + 1,
                               .thermal_state = cycle->thermal.state,
                               .celsius = cycle->thermal.celsius});
    cycle->on_status(cycle->context);
}

static void on_alarm(uv_timer_t *alarm)
{
    cycle_advance(CONTAINER_OF(alarm, struct cycle, alarm));
}

static void set_alarm(struct cycle *cycle, double wake_s)
{
    if (isfinite(wake_s))
        uv_timer_start(&cycle->alarm, on_alarm,
                       (uint64_t)(fmax(0, wake_s - clock_monotonic()) * 1e3) + 1, 0);
}

/* Asks for the figures that other programs spoiled, once those rest. Returns when to look again. */
static double watch_load(struct cycle *cycle, double now_s)
{
    unsigned groups = state_disturbed_groups(&cycle->state);
    struct load_meter *load = &cycle->load;

    if (!groups)
        return INFINITY;
    if (now_s >= load->started_s + LOAD_INTERVAL_S && !load_disturbs(load, load_take(load)))
        scheduler_remeasure_live(&cycle->scheduler, groups, now_s);
    return load->started_s + LOAD_INTERVAL_S;
}

/* A waiting retry and a run of the tables make way for others. Returns when to look again. */
static double make_way(struct cycle *cycle)
{
    struct runner *runner = &cycle->runner;
    double now_s = clock_monotonic();
    double look_s = watch_load(cycle, now_s);
    double wake_s;

    if (!scheduler_displaces(&cycle->scheduler, &runner->plan, now_s, &wake_s))
        return fmin(look_s, wake_s);
    if (plan_is_tables(&runner->plan))
        runner_abort(runner, OUTCOME_DISCARDED, "another run is due");
    else
        runner_hurry(runner);
    return look_s;
}

/* Returns when to be called again. */
static double advance_runs(struct cycle *cycle)
{
    struct runner *runner = &cycle->runner;
    double wake_s = INFINITY;
    struct plan plan;

    if (runner_has_worker(runner) &&
        (plan_only_waits(&runner->plan) || plan_is_tables(&runner->plan)))
        wake_s = make_way(cycle);
    if (runner_has_worker(runner))
        return wake_s;
    wake_s = cycle->sensors_due_s;
    if (runner->run.groups && plan_is_tables(&runner->plan)) {
        finish_tables_run(cycle);
        return 0; /* to answer its callers before the next begins */
    }
    if (runner->run.groups) {
        if (cycle->publisher->file.busy || !archive_is_idle(cycle->archive))
            return INFINITY;
        finish_run(cycle, clock_monotonic());
    }
    cycle_check_resume(cycle);

    double now_s = clock_monotonic();
    double look_s = watch_load(cycle, now_s);
    if (now_s >= cycle->sensors_due_s) {
        cycle->sensors_due_s = 0;
        if (scheduler_next(&cycle->scheduler, now_s, &plan, &wake_s)) {
            start_run(cycle, &plan);
            wake_s = plan_is_tables(&plan) ? 0 : INFINITY; /* to learn when it must make way */
        }
    }
    return fmin(wake_s, look_s);
}

static void request_run(struct cycle *cycle, unsigned groups, struct ticket **callers)
{
    move_callers(callers, &cycle->next_callers);
    scheduler_request(&cycle->scheduler, TRIGGER_MANUAL, groups, clock_monotonic());
}

static void answer_table_callers(struct cycle *cycle)
{
    const struct run *run = &cycle->tables_run;
    struct writer result = {0};

    if (run->outcome == OUTCOME_RUNNING || !archive_is_idle(cycle->archive))
        return;
    if (run->outcome == OUTCOME_OK && cycle->mixed_callers)
        request_run(cycle, cycle->mixed_groups, &cycle->mixed_callers);
    cycle->mixed_groups = 0;
    move_callers(&cycle->mixed_callers, &cycle->table_callers);
    run_write(&result, run, 1);
    write_bool_field(&result, "stored", !archive_owes_tables(cycle->archive));
    answer_callers(&cycle->table_callers, &result, NULL);
    writer_free(&result);
}

void cycle_advance(void *context)
{
    struct cycle *cycle = context;

    if (cycle->closed)
        return;
    answer_table_callers(cycle);
    set_alarm(cycle, advance_runs(cycle));
}

/* Until a worker has listed them, the kinds of core are those that were stored. */
static void on_kinds(void *context, const struct kind_list *kinds)
{
    struct cycle *cycle = context;
    bool same = kinds->count == cycle->kinds.count;

    for (size_t kind = 0; kind < kinds->count; kind++)
        same &= text_equal(kinds->designs[kind], cycle->kinds.designs[kind]);
    if (same || !cycle->options->instructions)
        return;
    if (plan_is_tables(&cycle->runner.plan))
        runner_abort(&cycle->runner, OUTCOME_DISCARDED, "the kinds of core were not known");
    cycle->kinds = *kinds;
    restore_tables(cycle);
}

static void on_report(void *context, const struct report *report, size_t kind)
{
    struct cycle *cycle = context;
    struct findings findings = {0};
    struct state next = {0};
    probed_error error;

    if (report->group == GROUP_INSTRUCTIONS) {
        text_copy(cycle->table_failures[kind], MESSAGE_SIZE, report->failure);
        set_alarm(cycle, 0);
        return;
    }
    /* Early figures only fill a void: beside a whole profile they would be one more generation. */
    if (report->progress == REPORT_EARLY &&
        !(state_unfinished_groups(&cycle->state) & GROUP_BIT(report->group)))
        return;
    merge_report(&cycle->state, report, &next, &findings);
    if (!publisher_publish(cycle->publisher, &next, &error))
        log_error("cannot publish: %s", error.message);

    /* The final report repeats the early ones, so the state moves only with it. */
    if (report->progress == REPORT_EARLY || next.table.out_of_memory) {
        table_free(&next.table);
        findings_free(&findings);
        return;
    }
    GAPS_EACH(gap, &findings.rejected)
        log_warning("rejected %s: %s", gap->key, gap->message);
    table_free(&cycle->state.table);
    cycle->state = next;
    cycle_store(cycle, &findings);
}

void cycle_measure(struct cycle *cycle, unsigned groups, struct ticket *ticket)
{
    if (groups & GROUP_BIT(GROUP_INSTRUCTIONS)) {
        groups &= GROUPS_PROFILE;
        cycle->mixed_groups |= groups;
        move_callers(&ticket, groups ? &cycle->mixed_callers : &cycle->table_callers);
        cycle->tables_asked = true;
        cycle->tables_run.outcome = OUTCOME_RUNNING;
        scheduler_request(&cycle->scheduler, TRIGGER_MANUAL, GROUP_BIT(GROUP_INSTRUCTIONS),
                          clock_monotonic());
    } else {
        request_run(cycle, groups, &ticket);
    }
    cycle_advance(cycle);
}

void cycle_abort(struct cycle *cycle, enum outcome outcome, const char *why)
{
    if (!runner_has_worker(&cycle->runner))
        return;
    runner_abort(&cycle->runner, outcome, why);
    cycle_store(cycle, NULL);
}

void cycle_refuse_callers(struct cycle *cycle, const char *why)
{
    probed_error error;

    error_set(&error, PROBED_ERROR_UNAVAILABLE, "%s", why);
    answer_callers(&cycle->current_callers, NULL, &error);
    answer_callers(&cycle->next_callers, NULL, &error);
    answer_callers(&cycle->table_callers, NULL, &error);
    answer_callers(&cycle->mixed_callers, NULL, &error);
    scheduler_cancel(&cycle->scheduler, TRIGGER_MANUAL);
}

bool cycle_is_measuring(const struct cycle *cycle)
{
    return (cycle->runner.run.id &&
            (!plan_only_waits(&cycle->runner.plan) || cycle->runner.verdict.cut_short)) ||
           (cycle->sensors_due_s > 0 && state_unfinished_groups(&cycle->state));
}

static bool was_aborted(void *context)
{
    return cycle_check_resume(context);
}

void cycle_init(struct cycle *cycle, uv_loop_t *loop)
{
    const struct options *options = cycle->options;

    cycle->runner = (struct runner){.loop = loop,
                                    .options = options,
                                    .known = &cycle->publisher->profile,
                                    .was_aborted = was_aborted,
                                    .on_report = on_report,
                                    .table = served_table,
                                    .on_table = on_table,
                                    .on_kinds = on_kinds,
                                    .context = cycle};
    cycle->thermal.poll_interval_s = options->poll_interval_s;
    cycle->thermal.celsius = NAN;
    cycle->suspended_s = os_suspended_s();
    machine_read(options->sysfs, &cycle->machine);
    load_init(&cycle->load, options->procfs);
    uv_timer_init(loop, &cycle->alarm);
}

void cycle_close(struct cycle *cycle)
{
    cycle->closed = true;
    cycle_abort(cycle, OUTCOME_INTERRUPTED, "the daemon stopped");
    cycle_refuse_callers(cycle, "the daemon is stopping");
    uv_close((uv_handle_t *)&cycle->alarm, NULL);
}

void cycle_free(struct cycle *cycle)
{
    runner_forget(&cycle->runner, GROUPS_PROFILE);
    table_free(&cycle->state.table);
}
