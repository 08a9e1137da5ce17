/* Carries out a plan: a worker for each group in turn, and one run that sums them up. */
#pragma once

#include "daemon/assignment.h"
#include "daemon/options.h"
#include "daemon/scheduler.h"

struct runner {
    uv_loop_t *loop;
    const struct options *options;
    struct profile *const *known; /* read as each worker starts, so it sees the groups before it */
    /* Asked before each report, unless NULL. If true, the callee has aborted the run. */
    bool (*was_aborted)(void *context);
    /* With the last group's final report, the run already has its outcome. */
    void (*on_report)(void *context, const struct report *report);
    void (*on_activity)(void *context); /* may be NULL */
    struct form_table **forms; /* replaced as the instructions group goes on; else may be NULL */
    void *context;

    struct plan plan;
    struct run run; /* its id seeds the workers, and runner_take clears it */
    unsigned remaining;
    struct verdict verdict;      /* so far; the caller adds which groups are noisy */
    char activity[MESSAGE_SIZE]; /* for people who wait */
    double wait_s, started_s, group_started_s, slept_s;
    struct worker *worker;
    struct writer readings[GROUP_COUNT]; /* of unsettled figures, from one worker to the next */
};

/* Each group may wait `wait_s` for an idle core. The caller gives the run its id and thermal state.
 */
void runner_start(struct runner *runner, const struct plan *plan, double wait_s,
                  const struct run *run);

bool runner_has_worker(const struct runner *runner);

/* The one being measured. */
enum group runner_group(const struct runner *runner);

/* Ends the run's waiting for undisturbed moments. */
void runner_hurry(struct runner *runner);

/* Drops the readings that were kept for these groups. */
void runner_forget(struct runner *runner, unsigned groups);

/* Kills the worker and gives the run its outcome. No report follows. */
void runner_abort(struct runner *runner, enum outcome outcome, const char *why);

/* Hands over the finished run. */
struct run runner_take(struct runner *runner);
