/* Carries out a plan: a worker for each group or instruction table, and a run that sums up. */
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
    void (*on_report)(void *context, const struct report *report, size_t kind);
    void (*on_activity)(void *context); /* may be NULL */
    /* The table of a kind of core, or NULL past the last. */
    const struct form_table *(*table)(void *context, size_t kind);
    void (*on_table)(void *context, size_t kind, struct form_table *table); /* takes it */
    void (*on_kinds)(void *context, const struct kind_list *kinds);
    void *context;

    struct plan plan;
    struct run run; /* runner_take clears its id and groups */
    unsigned remaining;
    size_t kind;                  /* whose table is being measured */
    unsigned unnumbered_attempts; /* seeds the workers of runs that have no id */
    struct verdict verdict;       /* so far; the caller adds which groups are noisy */
    char activity[MESSAGE_SIZE];  /* for people who wait */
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
