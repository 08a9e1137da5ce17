#include "daemon/table_runner.h"

#include <math.h>

#include "daemon/log.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "proto/form_answers.h"

/* As for the other groups' retries. */
static const double NOISY_FIRST_S = 1, NOISY_LAST_S = 3600;
static const double FAILED_FIRST_S = 30, FAILED_LAST_S = 86400;

static const struct form_table *served(const struct table_runner *runner)
{
    return table_publisher_table(runner->table);
}

static void on_progress(void *context, const char *activity)
{
    struct table_runner *runner = context;

    text_copy(runner->activity, sizeof runner->activity, activity);
}

static void on_forms(void *context, struct form_table *forms)
{
    table_publisher_publish(((struct table_runner *)context)->table, forms);
}

static void on_report(void *context, struct report *report)
{
    struct table_runner *runner = context;
    struct run *run = &runner->run;
    bool failed = report->progress == REPORT_FAILED;

    if (report->progress == REPORT_EARLY)
        return;
    runner->worker = NULL;
    runner->delay_s = fmin(failed ? FAILED_LAST_S : NOISY_LAST_S,
                           fmax(failed ? FAILED_FIRST_S : NOISY_FIRST_S, 2 * runner->delay_s));
    runner->due_s = clock_monotonic() + runner->delay_s;
    run->seconds = round((clock_monotonic() - runner->started_s) * 1e3) / 1e3;
    run->outcome = failed ? OUTCOME_FAILED : OUTCOME_OK;
    text_copy(run->message, sizeof run->message, failed ? report->failure : "");
    if (failed)
        log_warning("instructions: failed in %.1f s: %s", run->seconds, run->message);
    else
        log_info("instructions: %zu forms in %.1f s, %s", form_table_measured_count(served(runner)),
                 run->seconds, runner->table->settled ? "settled" : "not settled");
    runner->on_finished(runner->context);
}

/* The old costs are served meanwhile. A clock that was set back must not make them look new. */
static void outdate(struct table_runner *runner)
{
    struct form_table_info info = *form_table_info(served(runner));
    struct form_entry entry;

    info.started_at = fmax(clock_wall(), info.model.measured_at + 1e-3);
    for (size_t i = 0; form_table_at(served(runner), i, &entry); i++)
        info.started_at = fmax(info.started_at, entry.measured_at + 1e-3);
    info.settled = false;

    struct form_table *table = form_table_copy(served(runner), &info, NULL);
    if (table)
        table_publisher_publish(runner->table, table);
}

double table_runner_advance(struct table_runner *runner, double now_s)
{
    if (runner->worker || !runner->table->restored)
        return INFINITY;
    if (runner->asked)
        outdate(runner);
    if (runner->table->settled)
        return INFINITY;
    if (now_s < runner->due_s)
        return runner->due_s;

    runner->run = (struct run){.trigger = TRIGGER_MANUAL,
                               .groups = GROUP_BIT(GROUP_INSTRUCTIONS),
                               .started_at = clock_wall(),
                               .celsius = NAN};
    runner->asked = false;
    runner->activity[0] = '\0';
    runner->started_s = now_s;
    runner->worker = worker_start(
        runner->loop, &(struct assignment){.options = runner->options,
                                           .group = GROUP_INSTRUCTIONS,
                                           .attempt = runner->attempts++,
                                           .known = runner->profile->profile,
                                           .forms = served(runner),
                                           .wait_s = fmax(BRIEF_WAIT_S, runner->options->settle_s),
                                           .on_report = on_report,
                                           .on_progress = on_progress,
                                           .on_forms = on_forms,
                                           .context = runner});
    return INFINITY;
}

void table_runner_pause(struct table_runner *runner)
{
    if (!runner->worker)
        return;
    worker_cancel(runner->worker);
    runner->worker = NULL;
    if (runner->table->settled) /* it had nothing left to do but say so */
        runner->run.outcome = OUTCOME_OK;
}

void table_runner_restart(struct table_runner *runner, bool everything)
{
    table_runner_pause(runner);
    runner->delay_s = runner->due_s = 0;
    runner->run.outcome = OUTCOME_RUNNING;
    runner->asked |= everything;
}

void table_runner_write_status(const struct table_runner *runner, struct writer *writer)
{
    if (!served(runner)) {
        write_nil(writer);
        return;
    }
    write_map(writer, ANSWER_TABLE_FIELDS + 3);
    /* Once it says so, a client must find the final file. */
    answer_table_fields(served(runner), !runner->asked && table_publisher_is_idle(runner->table),
                        writer);
    write_bool_field(writer, "measuring", runner->worker);
    write_text_field(writer, "activity", runner->worker ? runner->activity : "");
    write_text_field(writer, "failure",
                     runner->run.outcome == OUTCOME_FAILED ? runner->run.message : "");
}
