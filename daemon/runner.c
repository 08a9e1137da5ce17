#include "daemon/runner.h"

#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

static void start_next_group(struct runner *runner);

static void note_duration(struct runner *runner)
{
    runner->run.seconds = round((clock_monotonic() - runner->started_s) * 1e3) / 1e3;
    runner->verdict.seconds = runner->run.seconds - runner->slept_s;
}

static void on_progress(void *context, const char *activity)
{
    struct runner *runner = context;

    text_format(runner->activity, sizeof runner->activity, "%s%s%s",
                group_names[runner_group(runner)], *activity ? ": " : "", activity);
    if (runner->on_activity)
        runner->on_activity(runner->context);
}

static void on_forms(void *context, struct form_table *forms)
{
    struct runner *runner = context;

    runner->on_table(runner->context, runner->kind, forms);
}

static void on_kinds(void *context, const struct kind_list *kinds)
{
    struct runner *runner = context;

    runner->on_kinds(runner->context, kinds);
}

/* Goes to the first table from `kind` on that the plan has work for, if there is one. */
static bool find_table(struct runner *runner, size_t kind)
{
    for (const struct form_table *table; (table = runner->table(runner->context, kind)); kind++) {
        if (runner->plan.scopes[GROUP_INSTRUCTIONS] == SCOPE_FULL ||
            !form_table_info(table)->settled) {
            runner->kind = kind;
            return true;
        }
    }
    return false;
}

static void note_result(struct runner *runner, const struct report *report)
{
    struct run *run = &runner->run;

    if (report->group != GROUP_INSTRUCTIONS || !find_table(runner, runner->kind + 1)) {
        runner->remaining &= ~GROUP_BIT(report->group);
        runner->verdict.completed |= GROUP_BIT(report->group);
    }
    runner->verdict.group_seconds[report->group] =
        clock_monotonic() - runner->group_started_s - report->slept_s;
    runner->slept_s += report->slept_s;
    note_duration(runner);
    if (report->progress == REPORT_FAILED) {
        runner->verdict.failed |= GROUP_BIT(report->group);
        text_append(run->message, sizeof run->message, "%s%s: %s", *run->message ? "; " : "",
                    group_names[report->group], report->failure);
    }
    if (!runner->remaining)
        run->outcome = !runner->verdict.failed                 ? OUTCOME_OK
                       : runner->verdict.failed == run->groups ? OUTCOME_FAILED
                                                               : OUTCOME_PARTIAL;
}

static void on_report(void *context, struct report *report)
{
    struct runner *runner = context;

    if (report->progress != REPORT_EARLY)
        runner->worker = NULL;
    if (runner->was_aborted && runner->was_aborted(runner->context))
        return;
    report->measured_at = clock_wall();
    report->thermal_state = runner->run.thermal_state;

    size_t kind = runner->kind;
    if (report->progress != REPORT_EARLY)
        note_result(runner, report);
    runner->on_report(runner->context, report, kind);
    if (runner->remaining && !runner->worker)
        start_next_group(runner);
}

static void start_next_group(struct runner *runner)
{
    enum group group = runner_group(runner);

    on_progress(runner, "");
    runner->group_started_s = clock_monotonic();

    struct assignment assignment = {
        .options = runner->options,
        .group = group,
        .scope = runner->plan.scopes[group],
        .attempt = runner->run.id ? (unsigned)runner->run.id : runner->unnumbered_attempts++,
        .asked = runner->plan.trigger == TRIGGER_MANUAL,
        .known = *runner->known,
        .forms = group == GROUP_INSTRUCTIONS ? runner->table(runner->context, runner->kind) : NULL,
        .wait_s = runner->verdict.cut_short ? 0 : runner->wait_s,
        .readings = group == GROUP_INSTRUCTIONS ? NULL : &runner->readings[group],
        .on_report = on_report,
        .on_progress = on_progress,
        .on_forms = on_forms,
        .on_kinds = on_kinds,
        .context = runner,
    };
    runner->worker = worker_start(runner->loop, &assignment);
}

void runner_start(struct runner *runner, const struct plan *plan, double wait_s,
                  const struct run *run)
{
    runner->wait_s = wait_s;
    runner->plan = *plan;
    runner->run = *run;
    runner->run.trigger = plan->trigger;
    runner->run.groups = runner->remaining = plan->groups;
    runner->run.started_at = clock_wall();
    runner->started_s = clock_monotonic();
    runner->slept_s = 0;
    runner->verdict = (struct verdict){0};
    runner->kind = 0;
    if (plan_is_tables(plan))
        find_table(runner, 0);
    start_next_group(runner);
}

bool runner_has_worker(const struct runner *runner)
{
    return runner->remaining != 0;
}

enum group runner_group(const struct runner *runner)
{
    return (enum group)__builtin_ctz(runner->remaining);
}

void runner_hurry(struct runner *runner)
{
    runner->verdict.cut_short = true;
    if (runner->worker)
        worker_hurry(runner->worker);
}

void runner_forget(struct runner *runner, unsigned groups)
{
    GROUPS_EACH(group, groups)
        writer_free(&runner->readings[group]);
}

void runner_abort(struct runner *runner, enum outcome outcome, const char *why)
{
    if (runner->worker)
        worker_cancel(runner->worker);
    runner->worker = NULL;
    runner->remaining = 0;
    runner->run.outcome = outcome;
    text_copy(runner->run.message, sizeof runner->run.message, why);
    note_duration(runner);
}

struct run runner_take(struct runner *runner)
{
    struct run run = runner->run;

    runner->run.id = runner->run.groups = 0;
    runner->activity[0] = '\0';
    return run;
}
