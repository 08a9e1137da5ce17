#include "daemon/coordinator.h"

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

void coordinator_store(struct coordinator *coordinator, const struct findings *findings)
{
    struct commit *commit = allocate(sizeof *commit);

    commit->machine = coordinator->machine;
    commit->generation = coordinator->publisher->generation;
    commit->state.measured = coordinator->state.measured;
    draft_add_all(&commit->state.draft, &coordinator->state.draft);
    commit->has_state = !commit->state.draft.out_of_memory;
    commit->run = coordinator->runner.run;
    if (findings)
        commit->findings = *findings;
    archive_commit(coordinator->archive, commit);
}

struct stored_table coordinator_label_table(const struct coordinator *coordinator, size_t kind,
                                            struct form_table *table)
{
    struct stored_table stored = {.table = table, .kind_count = coordinator->kinds.count};

    text_copy(stored.model_id, sizeof stored.model_id, coordinator->machine.model_id);
    text_copy(stored.design, sizeof stored.design, coordinator->kinds.designs[kind]);
    return stored;
}

void coordinator_store_table(struct coordinator *coordinator, size_t kind)
{
    const struct form_table *table = publisher_table(coordinator->publisher, kind);

    if (!table || form_table_count(table) == 0)
        return;

    size_t size = form_table_size(table);
    struct stored_table stored =
        coordinator_label_table(coordinator, kind, memcpy(allocate(size), table, size));
    archive_store_table(coordinator->archive, kind, &stored);
}

static const struct form_table *served_table(void *context, size_t kind)
{
    return publisher_table(((struct coordinator *)context)->publisher, kind);
}

static void on_table(void *context, size_t kind, struct form_table *table)
{
    publisher_publish_table(((struct coordinator *)context)->publisher, kind, table);
    coordinator_store_table(context, kind);
}

bool coordinator_adopt_state(struct coordinator *coordinator, unsigned stale, enum trigger trigger,
                             probed_error *error)
{
    merge_start(&coordinator->state, coordinator->options->groups, stale);
    machine_describe(&coordinator->machine, &coordinator->state.draft);
    if (!publisher_publish(coordinator->publisher, &coordinator->state, error))
        return false;
    scheduler_request(&coordinator->scheduler, trigger,
                      state_groups_with(&coordinator->state, GAP_PENDING), clock_monotonic());
    scheduler_retry(&coordinator->scheduler, state_groups_with(&coordinator->state, GAP_FAILED),
                    clock_monotonic());
    coordinator_store(coordinator, NULL);
    return true;
}

bool coordinator_check_resume(struct coordinator *coordinator)
{
    double suspended_s = os_suspended_s();

    if (suspended_s < coordinator->suspended_s + SLEEP_MIN_S)
        return false;
    coordinator->suspended_s = suspended_s;
    coordinator_abort(coordinator, OUTCOME_DISCARDED, "the machine slept meanwhile");
    scheduler_request(&coordinator->scheduler, TRIGGER_RESUME, GROUPS_PROFILE, clock_monotonic());
    return true;
}

static void finish_run(struct coordinator *coordinator, double now_s)
{
    struct runner *runner = &coordinator->runner;
    const struct run *run = &coordinator->last_run;
    bool stored = coordinator->archive->waiting_count == 0;

    runner->verdict.noisy = state_noisy_groups(&coordinator->state);
    runner->verdict.disturbed = state_disturbed_groups(&coordinator->state);
    runner_forget(runner, ~runner->verdict.noisy);
    scheduler_finished(&coordinator->scheduler, &runner->plan, &runner->verdict, now_s);
    if (!plan_only_waits(&runner->plan)) {
        thermal_run_ended(&coordinator->thermal, runner->verdict.seconds, now_s);
        load_restart(&coordinator->load);
    }
    coordinator->last_run = runner_take(runner);
    if (stored) /* the id is higher if the database could not be read when it was chosen */
        coordinator->last_run.id = coordinator->archive->last_run_id;
    (run->outcome == OUTCOME_OK ? log_info : log_warning)(
        "run %" PRIu64 " (%s): %s in %.1f s%s%s", run->id, trigger_names[run->trigger],
        outcome_names[run->outcome], run->seconds, *run->message ? ": " : "", run->message);
    coordinator->on_status(coordinator->context);
    callers_end_run(&coordinator->callers, run, stored);
    if (!coordinator->callers.next)
        scheduler_cancel(&coordinator->scheduler, TRIGGER_MANUAL);
}

static void finish_tables_run(struct coordinator *coordinator)
{
    struct runner *runner = &coordinator->runner;
    struct run run = runner_take(runner);

    for (size_t kind = 0; kind < coordinator->kinds.count; kind++)
        runner->verdict.noisy |= coordinator->publisher->tables[kind].settled ? 0 : run.groups;
    scheduler_finished(&coordinator->scheduler, &runner->plan, &runner->verdict, clock_monotonic());
    if (run.outcome == OUTCOME_DISCARDED)
        return;
    if (run.outcome == OUTCOME_FAILED)
        log_warning("failed in %.1f s: %s", run.seconds, run.message);
    else
        log_info("instructions: %s in %.1f s", runner->verdict.noisy ? "not settled" : "settled",
                 run.seconds);
    if (!coordinator->tables_asked)
        coordinator->tables_run = run;
}

static void start_run(struct coordinator *coordinator, const struct plan *plan)
{
    uint64_t last_id = coordinator->last_run.id > coordinator->archive->last_run_id
                           ? coordinator->last_run.id
                           : coordinator->archive->last_run_id;
    bool is_tables = plan_is_tables(plan);

    for (size_t kind = 0; is_tables && coordinator->tables_asked && kind < coordinator->kinds.count;
         kind++) {
        const struct form_table *served = served_table(coordinator, kind);
        struct form_table *table = served ? form_table_outdate(served, clock_wall(), NULL) : NULL;

        if (table)
            on_table(coordinator, kind, table);
    }
    coordinator->tables_asked &= !is_tables;
    if (plan->trigger == TRIGGER_MANUAL && !is_tables)
        callers_begin_run(&coordinator->callers);
    if (!plan_only_waits(plan) && !is_tables)
        thermal_run_started(&coordinator->thermal);
    runner_start(&coordinator->runner, plan, plan_wait_s(plan, coordinator->options->settle_s),
                 &(struct run){.id = is_tables ? 0 : last_id + 1,
                               .thermal_state = coordinator->thermal.state,
                               .celsius = coordinator->thermal.celsius});
    coordinator->on_status(coordinator->context);
}

static void on_alarm(uv_timer_t *alarm)
{
    coordinator_advance(CONTAINER_OF(alarm, struct coordinator, alarm));
}

static void set_alarm(struct coordinator *coordinator, double wake_s)
{
    if (isfinite(wake_s))
        uv_timer_start(&coordinator->alarm, on_alarm,
                       (uint64_t)(fmax(0, wake_s - clock_monotonic()) * 1e3) + 1, 0);
}

/* Asks for the figures that other programs spoiled, once those rest. Returns when to look again. */
static double watch_load(struct coordinator *coordinator, double now_s)
{
    unsigned groups = state_disturbed_groups(&coordinator->state);
    struct load_meter *load = &coordinator->load;

    if (!groups)
        return INFINITY;
    if (now_s >= load->started_s + LOAD_INTERVAL_S && !load_disturbs(load, load_take(load)))
        scheduler_remeasure_live(&coordinator->scheduler, groups, now_s);
    return load->started_s + LOAD_INTERVAL_S;
}

/* A waiting retry and a run of the tables make way for others. Returns when to look again. */
static double make_way(struct coordinator *coordinator)
{
    struct runner *runner = &coordinator->runner;
    double now_s = clock_monotonic();
    double look_s = watch_load(coordinator, now_s);
    double wake_s;

    if (!scheduler_displaces(&coordinator->scheduler, &runner->plan, now_s, &wake_s))
        return fmin(look_s, wake_s);
    if (plan_is_tables(&runner->plan))
        runner_abort(runner, OUTCOME_DISCARDED, "another run is due");
    else
        runner_hurry(runner);
    return look_s;
}

/* Returns when to be called again. */
static double advance_runs(struct coordinator *coordinator)
{
    struct runner *runner = &coordinator->runner;
    double wake_s = INFINITY;
    struct plan plan;

    if (runner_has_worker(runner) &&
        (plan_only_waits(&runner->plan) || plan_is_tables(&runner->plan)))
        wake_s = make_way(coordinator);
    if (runner_has_worker(runner))
        return wake_s;
    wake_s = coordinator->sensors_due_s;
    if (runner->run.groups && plan_is_tables(&runner->plan)) {
        finish_tables_run(coordinator);
        return 0; /* to answer its callers before the next begins */
    }
    if (runner->run.groups) {
        if (coordinator->publisher->file.busy || !archive_is_idle(coordinator->archive))
            return INFINITY;
        finish_run(coordinator, clock_monotonic());
    }
    coordinator_check_resume(coordinator);

    double now_s = clock_monotonic();
    double look_s = watch_load(coordinator, now_s);
    if (now_s >= coordinator->sensors_due_s) {
        coordinator->sensors_due_s = 0;
        if (scheduler_next(&coordinator->scheduler, now_s, &plan, &wake_s)) {
            start_run(coordinator, &plan);
            wake_s = plan_is_tables(&plan) ? 0 : INFINITY; /* to learn when it must make way */
        }
    }
    return fmin(wake_s, look_s);
}

static void answer_table_callers(struct coordinator *coordinator)
{
    if (coordinator->tables_run.outcome == OUTCOME_RUNNING ||
        !archive_is_idle(coordinator->archive))
        return;

    unsigned groups = callers_end_tables_run(&coordinator->callers, &coordinator->tables_run,
                                             !archive_owes_tables(coordinator->archive));
    scheduler_request(&coordinator->scheduler, TRIGGER_MANUAL, groups, clock_monotonic());
}

void coordinator_advance(void *context)
{
    struct coordinator *coordinator = context;

    if (coordinator->closed)
        return;
    answer_table_callers(coordinator);
    set_alarm(coordinator, advance_runs(coordinator));
}

/* Until a worker has listed them, the kinds of core are those that were stored. */
static void on_kinds(void *context, const struct kind_list *kinds)
{
    struct coordinator *coordinator = context;
    bool same = kinds->count == coordinator->kinds.count;

    for (size_t kind = 0; kind < kinds->count; kind++)
        same &= text_equal(kinds->designs[kind], coordinator->kinds.designs[kind]);
    if (same || !coordinator->options->instructions)
        return;
    if (plan_is_tables(&coordinator->runner.plan))
        runner_abort(&coordinator->runner, OUTCOME_DISCARDED, "the kinds of core were not known");
    coordinator->kinds = *kinds;
    restore_tables(coordinator);
}

static void on_report(void *context, const struct report *report, size_t kind)
{
    struct coordinator *coordinator = context;
    struct findings findings = {0};
    struct state next = {0};
    probed_error error;

    if (report->group == GROUP_INSTRUCTIONS) {
        text_copy(coordinator->table_failures[kind], MESSAGE_SIZE, report->failure);
        set_alarm(coordinator, 0);
        return;
    }
    /* Early figures only fill a void: beside a whole profile they would be one more generation. */
    if (report->progress == REPORT_EARLY &&
        !(state_unfinished_groups(&coordinator->state) & GROUP_BIT(report->group)))
        return;
    merge_report(&coordinator->state, report, &next, &findings);
    if (!publisher_publish(coordinator->publisher, &next, &error))
        log_error("cannot publish: %s", error.message);

    /* The final report repeats the early ones, so the state moves only with it. */
    if (report->progress == REPORT_EARLY || next.draft.out_of_memory) {
        draft_free(&next.draft);
        findings_free(&findings);
        return;
    }
    GAPS_EACH(gap, &findings.rejected)
        log_warning("rejected %s: %s", gap->key, gap->message);
    draft_free(&coordinator->state.draft);
    coordinator->state = next;
    coordinator_store(coordinator, &findings);
}

void coordinator_measure(struct coordinator *coordinator, unsigned groups, struct ticket *ticket)
{
    if (groups & GROUP_BIT(GROUP_INSTRUCTIONS)) {
        coordinator->tables_asked = true;
        coordinator->tables_run.outcome = OUTCOME_RUNNING;
    }
    scheduler_request(&coordinator->scheduler, TRIGGER_MANUAL,
                      callers_add(&coordinator->callers, groups, ticket), clock_monotonic());
    coordinator_advance(coordinator);
}

void coordinator_abort(struct coordinator *coordinator, enum outcome outcome, const char *why)
{
    if (!runner_has_worker(&coordinator->runner))
        return;
    runner_abort(&coordinator->runner, outcome, why);
    coordinator_store(coordinator, NULL);
}

void coordinator_refuse_callers(struct coordinator *coordinator, const char *why)
{
    callers_refuse(&coordinator->callers, why);
    scheduler_cancel(&coordinator->scheduler, TRIGGER_MANUAL);
}

bool coordinator_is_measuring(const struct coordinator *coordinator)
{
    return (coordinator->runner.run.id && (!plan_only_waits(&coordinator->runner.plan) ||
                                           coordinator->runner.verdict.cut_short)) ||
           (coordinator->sensors_due_s > 0 && state_unfinished_groups(&coordinator->state));
}

static bool was_aborted(void *context)
{
    return coordinator_check_resume(context);
}

void coordinator_init(struct coordinator *coordinator, uv_loop_t *loop)
{
    const struct options *options = coordinator->options;

    coordinator->runner = (struct runner){.loop = loop,
                                          .options = options,
                                          .known = &coordinator->publisher->profile,
                                          .was_aborted = was_aborted,
                                          .on_report = on_report,
                                          .table = served_table,
                                          .on_table = on_table,
                                          .on_kinds = on_kinds,
                                          .context = coordinator};
    coordinator->thermal.poll_interval_s = options->poll_interval_s;
    coordinator->thermal.celsius = NAN;
    coordinator->suspended_s = os_suspended_s();
    machine_read(options->sysfs, &coordinator->machine);
    load_init(&coordinator->load, options->procfs);
    uv_timer_init(loop, &coordinator->alarm);
}

void coordinator_close(struct coordinator *coordinator)
{
    coordinator->closed = true;
    coordinator_abort(coordinator, OUTCOME_INTERRUPTED, "the daemon stopped");
    coordinator_refuse_callers(coordinator, "the daemon is stopping");
    uv_close((uv_handle_t *)&coordinator->alarm, NULL);
}

void coordinator_free(struct coordinator *coordinator)
{
    runner_forget(&coordinator->runner, GROUPS_PROFILE);
    draft_free(&coordinator->state.draft);
}
