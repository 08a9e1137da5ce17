/*
 * The store, off the loop. Commits are written in order; while the database is full, read-only or
 * locked they wait in memory and are tried again.
 */
#pragma once

#include "daemon/lane.h"
#include "daemon/store/store.h"
#include "lib/base/file.h"

struct archive {
    void (*on_idle)(void *context); /* everything is stored, or an attempt has failed */
    void *context;
    probed_error failure; /* of the last attempt; its code is 0 if that succeeded */
    size_t waiting_count;
    uint64_t last_run_id; /* the highest that the database has given */

    struct lane lane;
    uv_timer_t retry;
    char path[PATH_SIZE];
    sqlite3 *db; /* the lane's, once started; NULL while it cannot be opened */
    struct commit *waiting;
    struct flush *flush; /* in progress */
};

/* Reads on the calling thread. Fails only for a database that must not be used. */
bool archive_start(struct archive *archive, uv_loop_t *loop, const char *state_dir,
                   const struct machine *machine, struct recollection *recollection,
                   probed_error *error);

/* Takes the commit, which is from allocate(). */
void archive_commit(struct archive *archive, struct commit *commit);

bool archive_is_idle(const struct archive *archive);

/* Calls back with the method's result, or else an error. */
typedef void history_fn(void *context, const struct writer *result, const probed_error *error);
void archive_history(struct archive *archive, const char *key, unsigned limit, history_fn *done,
                     void *context);

/* Makes a last attempt at what is waiting. */
void archive_close(struct archive *archive);

/* After the loop has ended. */
void archive_free(struct archive *archive);
