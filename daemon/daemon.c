#include "daemon/daemon.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/server/methods.h"
#include "lib/base/clock.h"
#include "lib/profile/trust.h"

/* A stop takes under a second even if the disk hangs. The database survives being cut off. */
enum { LAST_RESORT_MS = 800 };

static const int stop_signals[] = {SIGTERM, SIGINT};

static void publish(struct daemon *daemon, const struct state *state)
{
    probed_error error;

    if (!publisher_publish(&daemon->publisher, state, &error))
        log_error("cannot publish: %s", error.message);
}

/* Stores the state and the run under way. Takes the findings, which may be NULL. */
static void store(struct daemon *daemon, const struct findings *findings)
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

static void finish_run(struct daemon *daemon)
{
    const struct run *run = &daemon->last_run;
    struct writer result = {0};

    daemon->runner.verdict.noisy = state_noisy_groups(&daemon->state);
    scheduler_finished(&daemon->scheduler, &daemon->runner.plan, &daemon->runner.verdict,
                       clock_monotonic());
    daemon->last_run = runner_take(&daemon->runner);
    (run->outcome == OUTCOME_OK ? log_info : log_warning)(
        "run %" PRIu64 " (%s): %s in %.1f s%s%s", run->id, trigger_names[run->trigger],
        outcome_names[run->outcome], run->seconds, *run->message ? ": " : "", run->message);

    run_write(&result, run, 1);
    write_bool_field(&result, "stored", daemon->archive.waiting_count == 0);
    answer_callers(&daemon->current_callers, &result, NULL);
    writer_free(&result);
}

static void start_run(struct daemon *daemon, const struct plan *plan)
{
    uint64_t last_id = daemon->last_run.id > daemon->archive.last_run_id
                           ? daemon->last_run.id
                           : daemon->archive.last_run_id;

    if (plan->trigger == TRIGGER_MANUAL) {
        daemon->current_callers = daemon->next_callers;
        daemon->next_callers = NULL;
    }
    runner_start(&daemon->runner, plan, &(struct run){.id = last_id + 1, .celsius = NAN});
}

static void on_alarm(uv_timer_t *alarm);

/* Ends the run if it is measured, published and stored, and starts the next if one is due. */
static void advance(void *context)
{
    struct daemon *daemon = context;
    struct plan plan;
    double wake_s;

    if (daemon->stopping || runner_has_worker(&daemon->runner))
        return;
    if (daemon->runner.run.id) {
        if (!publisher_is_idle(&daemon->publisher) || !archive_is_idle(&daemon->archive))
            return;
        finish_run(daemon);
    }

    double now_s = clock_monotonic();
    if (scheduler_next(&daemon->scheduler, now_s, &plan, &wake_s))
        start_run(daemon, &plan);
    else if (isfinite(wake_s))
        uv_timer_start(&daemon->alarm, on_alarm, (uint64_t)((wake_s - now_s) * 1e3) + 1, 0);
}

static void on_alarm(uv_timer_t *alarm)
{
    advance(CONTAINER_OF(alarm, struct daemon, alarm));
}

static void on_report(void *context, const struct report *report)
{
    struct daemon *daemon = context;
    struct findings findings = {0};
    struct state next = {0};

    /* Early figures only fill a void: beside a whole profile they would be one more generation. */
    if (report->progress == REPORT_EARLY &&
        !(state_unfinished_groups(&daemon->state) & GROUP_BIT(report->group)))
        return;
    merge_report(&daemon->state, report, &next, &findings);
    publish(daemon, &next);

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
    store(daemon, &findings);
}

void daemon_measure(struct daemon *daemon, unsigned groups, struct ticket *ticket)
{
    ticket->next = daemon->next_callers;
    daemon->next_callers = ticket;
    scheduler_request(&daemon->scheduler, TRIGGER_MANUAL, groups, clock_monotonic());
    advance(daemon);
}

bool daemon_is_measuring(const struct daemon *daemon)
{
    return daemon->runner.run.id != 0;
}

/* An altered number passes SQLite's own checks. Returns the groups that held one. */
static unsigned distrust(struct state *state)
{
    struct table rejected = {0};
    unsigned groups = 0;

    trust_filter(&state->table, &rejected);
    GAPS_EACH(gap, &rejected) {
        log_warning("dropped the stored %s: %s", gap->key, gap->message);
        groups |= GROUP_BIT(gap->group);
    }
    table_free(&rejected);
    state->measured &= ~groups;
    return groups;
}

/* Serves what is still true of the stored state, and asks for the rest to be measured. */
static bool resume(struct daemon *daemon, const struct recollection *stored, probed_error *error)
{
    unsigned stale = distrust(&daemon->state);

    if (stored->other_machine || !stored->same_boot)
        stale = GROUPS_ALL;
    merge_start(&daemon->state, daemon->options->groups, stale);
    machine_describe(&daemon->machine, &daemon->state.table);
    if (!publisher_publish(&daemon->publisher, &daemon->state, error))
        return false;

    double now_s = clock_monotonic();
    daemon->last_run = stored->last_run;
    scheduler_init(&daemon->scheduler, daemon->options->groups, daemon->options->min_interval_s,
                   now_s);
    scheduler_request(&daemon->scheduler, stored->other_machine ? TRIGGER_HARDWARE : TRIGGER_BOOT,
                      state_unfinished_groups(&daemon->state), now_s);
    scheduler_request(&daemon->scheduler, TRIGGER_RETRY, state_noisy_groups(&daemon->state),
                      now_s + daemon->options->min_interval_s);
    store(daemon, NULL);
    return true;
}

static void on_last_resort(uv_timer_t *timer)
{
    (void)timer;
    log_warning("stopped without waiting for the disk");
    _exit(EXIT_SUCCESS);
}

static void stop(struct daemon *daemon)
{
    probed_error error;

    daemon->stopping = true;
    if (runner_has_worker(&daemon->runner)) {
        runner_abort(&daemon->runner, OUTCOME_INTERRUPTED, "the daemon stopped");
        store(daemon, NULL);
    }
    error_set(&error, PROBED_ERROR_UNAVAILABLE, "the daemon is stopping");
    answer_callers(&daemon->current_callers, NULL, &error);
    answer_callers(&daemon->next_callers, NULL, &error);
    uv_close((uv_handle_t *)&daemon->alarm, NULL);
    server_close(&daemon->server);
    publisher_close(&daemon->publisher);
    archive_close(&daemon->archive);
    uv_timer_start(&daemon->last_resort, on_last_resort, LAST_RESORT_MS, 0);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;

    (void)number;
    if (!daemon->stopping)
        stop(daemon);
}

/* These handles outlive stop(), so they are not among those that keep the loop running. */
static void watch_signals(struct daemon *daemon)
{
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        uv_signal_init(daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)&daemon->signals[i]);
    }
    uv_timer_init(daemon->loop, &daemon->last_resort);
    uv_unref((uv_handle_t *)&daemon->last_resort);
}

static bool start(struct daemon *daemon, probed_error *error)
{
    const struct options *options = daemon->options;
    struct recollection stored = {0};

    daemon->archive.on_idle = daemon->publisher.on_published = advance;
    daemon->server.on_call = methods_call;
    daemon->archive.context = daemon->publisher.context = daemon->server.context = daemon;
    daemon->runner = (struct runner){.loop = daemon->loop,
                                     .options = options,
                                     .publisher = &daemon->publisher,
                                     .on_report = on_report,
                                     .context = daemon};

    machine_read(options->sysfs, &daemon->machine);
    bool ok = listener_claim(&daemon->listener, options, error) &&
              server_start(&daemon->server, daemon->loop, daemon->listener.fd, error) &&
              archive_start(&daemon->archive, daemon->loop, options->state_dir, &daemon->machine,
                            &stored, error);
    daemon->state = stored.state;
    if (!ok ||
        !publisher_start(&daemon->publisher, daemon->loop, options->run_dir, stored.generation,
                         error) ||
        !resume(daemon, &stored, error))
        return false;
    log_info("listening on %s", daemon->listener.address.sun_path);
    advance(daemon);
    return true;
}

bool daemon_run(uv_loop_t *loop, const struct options *options, probed_error *error)
{
    struct daemon *daemon = allocate(sizeof *daemon);

    daemon->loop = loop;
    daemon->options = options;
    uv_timer_init(loop, &daemon->alarm);
    watch_signals(daemon);
    bool ok = start(daemon, error);
    if (!ok)
        stop(daemon);
    uv_run(loop, UV_RUN_DEFAULT);

    archive_free(&daemon->archive);
    publisher_free(&daemon->publisher);
    listener_release(&daemon->listener);
    for (size_t i = 0; i < COUNT(stop_signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->last_resort, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    table_free(&daemon->state.table);
    free(daemon);
    return ok;
}
