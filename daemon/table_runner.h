/*
 * Runs the instructions group's worker until the table is settled. It stands apart from the runs of
 * the other groups, and makes way for them: a worker that is stopped resumes from the table.
 */
#pragma once

#include "daemon/assignment.h"
#include "daemon/publisher.h"
#include "daemon/run.h"
#include "daemon/table_publisher.h"

struct table_runner {
    uv_loop_t *loop;
    const struct options *options;
    const struct publisher *profile;
    struct table_publisher *table;
    void (*on_finished)(void *context);
    void *context;

    struct worker *worker;
    struct run run; /* the latest attempt, with an id of 0 */
    char activity[MESSAGE_SIZE];
    bool asked; /* every form is to be measured again, and no worker has been told so yet */
    unsigned attempts;
    double started_s, delay_s, due_s;
};

/* Starts a worker if one is needed and due. Otherwise returns when to ask again. */
double table_runner_advance(struct table_runner *runner, double now_s);

/* Kills the worker, if there is one. on_finished is not called. */
void table_runner_pause(struct table_runner *runner);

/* Also forgets any back-off. With `everything`, all forms are then measured again. */
void table_runner_restart(struct table_runner *runner, bool everything);

/* The `instructions` field of `status`. */
void table_runner_write_status(const struct table_runner *runner, struct writer *writer);
