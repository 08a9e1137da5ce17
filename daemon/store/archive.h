/*
 * The store, off the loop. Commits are written in order; while the database is full, read-only or
 * locked they wait in memory and are tried again.
 *
 * Commits, pruning, `history` and the instruction table share a queue. Each has at most one short
 * job in it, so none waits long for the others.
 */
#pragma once

#include <sys/types.h>

#include "daemon/store/database.h"
#include "daemon/work_queue.h"

struct archive {
    void (*on_idle)(void *context);    /* everything is stored, or an attempt has failed */
    void (*on_emptied)(void *context); /* the database is a new one, and lacks the state */
    void *context;
    struct retention retention;
    probed_error failure; /* of the last flush; its code is 0 if that succeeded */
    size_t waiting_count;
    uint64_t last_run_id; /* the highest that the database has given */

    struct work_queue queue;
    uv_timer_t retry;
    struct database database; /* the queue's, once started */
    struct commit *waiting;
    struct stored_table tables[KINDS_MAX]; /* waiting too: only the latest of each kind */
    struct flush *flush;                   /* in progress */
    struct pruning *pruning;               /* likewise */
    struct query *queries; /* in the order of their turns; the first is in progress */
    struct work_item farewell;
    bool closing;
};

/* archive.c */

/* Reads on the calling thread. Fails only for a database that must not be used. */
bool archive_start(struct archive *archive, uv_loop_t *loop, const char *state_dir,
                   const struct machine *machine, struct stored_state *stored, probed_error *error);

/* Takes the commit, which is from allocate(). */
void archive_commit(struct archive *archive, struct commit *commit);

/* Takes the table. */
void archive_store_table(struct archive *archive, size_t kind, const struct stored_table *table);

/* Whether one is waiting or being written. */
bool archive_owes_tables(const struct archive *archive);

bool archive_is_idle(const struct archive *archive);

/* Makes a last attempt at what is waiting. Queries that are waiting fail. */
void archive_close(struct archive *archive);

/* After the loop has ended. */
void archive_free(struct archive *archive);

/* history.c */

/* Calls back with the method's result, or else an error. Users take turns, a query each. */
typedef void history_fn(void *context, const struct writer *result, const probed_error *error);
void archive_history(struct archive *archive, uid_t user, const char *key, unsigned limit,
                     history_fn *done, void *context);
