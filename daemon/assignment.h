/* Runs probed-worker for one group under a deadline, and turns whatever happens into a report. */
#pragma once

#include <uv.h>

#include "daemon/options.h"
#include "lib/profile/merge.h"
#include "lib/profile/profile.h"
#include "lib/table/form_table.h"
#include "proto/machine.h"

struct worker;

struct assignment {
    const struct options *options;
    enum group group;
    enum scope scope;
    unsigned attempt;
    bool asked; /* a person or a client asked for this run */
    const struct profile *known;
    const struct form_table *forms; /* for the instructions group */
    double wait_s;                  /* for undisturbed moments */
    struct writer
        *readings; /* of unsettled figures, or NULL: the worker resumes and replaces them */

    /*
     * Called from the loop for each early report, then exactly once with a final one, after which
     * the worker is gone. The callee fills in the report's time and thermal state.
     */
    void (*on_report)(void *context, struct report *report);
    void (*on_progress)(void *context, const char *activity);
    void (*on_forms)(void *context, struct form_table *forms); /* the callee frees the table */
    void (*on_kinds)(void *context, const struct kind_list *kinds);
    void *context;
};

struct worker *worker_start(uv_loop_t *loop, const struct assignment *assignment);

/* Asks it to stop waiting for undisturbed moments, and to report what it has. */
void worker_hurry(struct worker *worker);

/* Kills it. No callback follows. */
void worker_cancel(struct worker *worker);
