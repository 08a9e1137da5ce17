#include "daemon/store/archive.h"

#include <stdlib.h>

#include "daemon/log.h"
#include "lib/base/text.h"

enum {
    RETRY_MS = 2000,
    WAITING_MAX = 256, /* days of runs, in a few MiB; past it the oldest history is lost */
};

/* A batch of commits on its way through the lane. */
struct flush {
    struct job job;
    struct archive *archive;
    struct commit *commits;
    size_t written;
    probed_error failure;
};

struct query {
    struct job job;
    struct archive *archive;
    char key[KEY_SIZE];
    unsigned limit;
    struct writer result;
    probed_error failure;
    history_fn *done;
    void *context;
};

static bool replace_corrupt(struct archive *archive, probed_error *error)
{
    char aside[PATH_SIZE];

    sqlite3_close(archive->db);
    archive->db = NULL;
    if (!store_move_aside(archive->path, aside, sizeof aside, error))
        return false;
    log_warning("the database is corrupt; moved it to %s and began a new one", aside);
    archive->db = store_open(archive->path, error);
    return archive->db != NULL;
}

static bool ensure_open(struct archive *archive, probed_error *error)
{
    int moved = 0;

    /* Writes to a file that has been deleted would succeed, and be lost. */
    if (archive->db &&
        sqlite3_file_control(archive->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
        moved) {
        sqlite3_close(archive->db);
        archive->db = NULL;
    }
    if (!archive->db)
        archive->db = store_open(archive->path, error);
    return archive->db || (error->code == PROBED_ERROR_DAMAGED && replace_corrupt(archive, error));
}

static bool write_commit(struct archive *archive, struct commit *commit, probed_error *error)
{
    if (ensure_open(archive, error) &&
        (store_commit(archive->db, commit, error) ||
         (error->code == PROBED_ERROR_DAMAGED && replace_corrupt(archive, error) &&
          store_commit(archive->db, commit, error))))
        return true;
    /* A connection that was opened read-only stays so, even when the file no longer is. */
    sqlite3_close(archive->db);
    archive->db = NULL;
    return false;
}

static void write_commits(struct job *job)
{
    struct flush *flush = CONTAINER_OF(job, struct flush, job);
    probed_error error;

    for (struct commit *commit = flush->commits; commit; commit = commit->next) {
        if (!write_commit(flush->archive, commit, &error)) {
            flush->failure = error;
            return;
        }
        flush->written++;
    }
    sqlite3_db_release_memory(flush->archive->db);
}

static struct commit **end_of(struct commit **list)
{
    while (*list)
        list = &(*list)->next;
    return list;
}

static void drop_first(struct archive *archive)
{
    struct commit *commit = archive->waiting;

    archive->waiting = commit->next;
    archive->waiting_count--;
    table_free(&commit->state.table);
    findings_free(&commit->findings);
    free(commit);
}

static void on_flushed(struct job *job);

static void begin_flush(struct archive *archive)
{
    if (archive->flush || !archive->waiting)
        return;
    uv_timer_stop(&archive->retry);
    while (archive->waiting_count > WAITING_MAX)
        drop_first(archive);
    archive->flush = allocate(sizeof *archive->flush);
    *archive->flush = (struct flush){.job = {.work = write_commits, .done = on_flushed},
                                     .archive = archive,
                                     .commits = archive->waiting};
    archive->waiting = NULL;
    lane_submit(&archive->lane, &archive->flush->job);
}

static void on_retry(uv_timer_t *timer)
{
    begin_flush(CONTAINER_OF(timer, struct archive, retry));
}

static void note_failure(struct archive *archive, const probed_error *failure)
{
    if (failure->code && !text_equal(failure->message, archive->failure.message))
        log_warning("cannot write %s: %s; still serving, and will try again", archive->path,
                    failure->message);
    else if (!failure->code && archive->failure.code)
        log_info("%s can be written again", archive->path);
    archive->failure = *failure;
}

static void on_flushed(struct job *job)
{
    struct flush *flush = CONTAINER_OF(job, struct flush, job);
    struct archive *archive = flush->archive;

    *end_of(&flush->commits) = archive->waiting;
    archive->waiting = flush->commits;
    for (size_t i = 0; i < flush->written; i++) {
        if (archive->waiting->run.id > archive->last_run_id)
            archive->last_run_id = archive->waiting->run.id;
        drop_first(archive);
    }
    note_failure(archive, &flush->failure);
    free(flush);
    archive->flush = NULL;

    /* Only the latest state matters, so a long outage costs little memory. */
    for (struct commit *commit = archive->waiting; commit && commit->next; commit = commit->next) {
        table_free(&commit->state.table);
        commit->has_state = false;
    }
    if (!archive->failure.code)
        begin_flush(archive);
    else if (!archive->lane.closing)
        uv_timer_start(&archive->retry, on_retry, RETRY_MS, 0);
    if (archive_is_idle(archive))
        archive->on_idle(archive->context);
}

static bool recall(struct archive *archive, const struct machine *machine,
                   struct recollection *recollection, probed_error *error)
{
    if (ensure_open(archive, error) && store_recall(archive->db, machine, recollection, error))
        return true;
    table_free(&recollection->state.table);
    *recollection = (struct recollection){0};
    return error->code == PROBED_ERROR_DAMAGED && replace_corrupt(archive, error);
}

bool archive_start(struct archive *archive, uv_loop_t *loop, const char *state_dir,
                   const struct machine *machine, struct recollection *recollection,
                   probed_error *error)
{
    probed_error failure;

    text_format(archive->path, sizeof archive->path, "%s/probed.db", state_dir);
    if (!recall(archive, machine, recollection, &failure)) {
        if (failure.code == PROBED_ERROR_TOO_NEW || failure.code == PROBED_ERROR_DENIED)
            return FAIL(error, failure.code, "cannot use %s: %s", archive->path, failure.message);
        note_failure(archive, &failure);
    }
    archive->last_run_id = recollection->last_run.id;
    if (!lane_start(&archive->lane, loop, error))
        return false;
    uv_timer_init(loop, &archive->retry);
    return true;
}

void archive_commit(struct archive *archive, struct commit *commit)
{
    *end_of(&archive->waiting) = commit;
    archive->waiting_count++;
    begin_flush(archive);
}

bool archive_is_idle(const struct archive *archive)
{
    return !archive->flush;
}

static void read_history(struct job *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);
    probed_error error;

    if (!ensure_open(query->archive, &error) ||
        !store_history(query->archive->db, query->key, query->limit, &query->result, &error))
        error_set(&query->failure, PROBED_ERROR_UNAVAILABLE, "cannot read the database: %s",
                  error.message);
}

static void on_history(struct job *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);

    query->done(query->context, &query->result, query->failure.code ? &query->failure : NULL);
    writer_free(&query->result);
    free(query);
}

void archive_history(struct archive *archive, const char *key, unsigned limit, history_fn *done,
                     void *context)
{
    struct query *query = allocate(sizeof *query);

    *query = (struct query){.job = {.work = read_history, .done = on_history},
                            .archive = archive,
                            .limit = limit,
                            .done = done,
                            .context = context};
    text_copy(query->key, sizeof query->key, key);
    lane_submit(&archive->lane, &query->job);
}

void archive_close(struct archive *archive)
{
    if (!archive->lane.started)
        return;
    begin_flush(archive);
    uv_close((uv_handle_t *)&archive->retry, NULL);
    lane_close(&archive->lane);
}

void archive_free(struct archive *archive)
{
    while (archive->waiting)
        drop_first(archive);
    sqlite3_close(archive->db);
    archive->db = NULL;
}
