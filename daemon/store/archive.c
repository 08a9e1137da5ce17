#include "daemon/store/archive.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/log.h"
#include "lib/base/text.h"

enum {
    RETRY_MS = 2000,
    WAITING_MAX = 256, /* days of runs, in a few MiB; past it the oldest history is lost */
};

/* A batch of commits on its way through the queue. */
struct flush {
    struct work_item job;
    struct archive *archive;
    struct commit *commits;
    size_t written;
    struct stored_table tables[KINDS_MAX];
    bool began_anew;
    probed_error failure;
};

/* Goes through the queue once for each step. */
struct pruning {
    struct work_item job;
    struct archive *archive;
    struct attempt attempt;
    bool more;
};

static bool prune(sqlite3 *db, void *argument, probed_error *error)
{
    struct pruning *pruning = argument;

    return store_prune(db, &pruning->archive->retention, &pruning->more, error);
}

static void run_pruning(struct work_item *job)
{
    struct pruning *pruning = CONTAINER_OF(job, struct pruning, job);

    /* Pruning follows each commit, and then the daemon is idle for long. */
    if (database_try(&pruning->archive->database, &pruning->attempt))
        sqlite3_db_release_memory(pruning->archive->database.db);
}

static void on_pruned(struct work_item *job)
{
    struct pruning *pruning = CONTAINER_OF(job, struct pruning, job);
    struct archive *archive = pruning->archive;

    if (pruning->attempt.began_anew && !archive->closing)
        archive->on_emptied(archive->context);
    if (pruning->attempt.failure.code) {
        log_warning("cannot prune the history: %s", pruning->attempt.failure.message);
    } else if (pruning->more && !archive->closing) {
        work_queue_submit(&archive->queue, job);
        return;
    }
    free(pruning);
    archive->pruning = NULL;
}

static void begin_pruning(struct archive *archive)
{
    if (archive->pruning || archive->closing)
        return;
    archive->pruning = allocate(sizeof *archive->pruning);
    *archive->pruning =
        (struct pruning){.job = {.work = run_pruning, .done = on_pruned},
                         .archive = archive,
                         .attempt = {.operation = prune, .argument = archive->pruning}};
    work_queue_submit(&archive->queue, &archive->pruning->job);
}

static bool write_commit(sqlite3 *db, void *commit, probed_error *error)
{
    return store_commit(db, commit, error);
}

static bool write_tables(sqlite3 *db, void *argument, probed_error *error)
{
    struct flush *flush = argument;

    for (size_t i = 0; i < KINDS_MAX; i++)
        if (flush->tables[i].table &&
            !store_write_forms(db, &flush->tables[i], &flush->archive->retention, error))
            return false;
    return true;
}

static bool has_tables(const struct stored_table tables[KINDS_MAX])
{
    for (size_t i = 0; i < KINDS_MAX; i++)
        if (tables[i].table)
            return true;
    return false;
}

static bool try_write(struct flush *flush, struct attempt attempt)
{
    bool written = database_try(&flush->archive->database, &attempt);

    flush->began_anew |= attempt.began_anew;
    flush->failure = attempt.failure;
    return written;
}

/* The tables come last, since a disk that has no room for them may have it for the rest. */
static void write_commits(struct work_item *job)
{
    struct flush *flush = CONTAINER_OF(job, struct flush, job);

    for (struct commit *commit = flush->commits; commit; commit = commit->next) {
        if (!try_write(flush, (struct attempt){.operation = write_commit, .argument = commit}))
            return;
        flush->written++;
    }
    if (has_tables(flush->tables))
        try_write(flush, (struct attempt){.operation = write_tables, .argument = flush});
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
    draft_free(&commit->state.draft);
    findings_free(&commit->findings);
    free(commit);
}

static void on_flushed(struct work_item *job);

static void begin_flush(struct archive *archive)
{
    if (archive->flush || !(archive->waiting || has_tables(archive->tables)))
        return;
    uv_timer_stop(&archive->retry);
    while (archive->waiting_count > WAITING_MAX)
        drop_first(archive);
    archive->flush = allocate(sizeof *archive->flush);
    *archive->flush = (struct flush){.job = {.work = write_commits, .done = on_flushed},
                                     .archive = archive,
                                     .commits = archive->waiting};
    archive->waiting = NULL;
    memcpy(archive->flush->tables, archive->tables, sizeof archive->tables);
    memset(archive->tables, 0, sizeof archive->tables);
    work_queue_submit(&archive->queue, &archive->flush->job);
}

static void on_retry(uv_timer_t *timer)
{
    begin_flush(CONTAINER_OF(timer, struct archive, retry));
}

static void note_failure(struct archive *archive, const probed_error *failure)
{
    if (failure->code && !text_equal(failure->message, archive->failure.message))
        log_warning("cannot write %s: %s; still serving, and will try again",
                    archive->database.path, failure->message);
    else if (!failure->code && archive->failure.code)
        log_info("%s can be written again", archive->database.path);
    archive->failure = *failure;
}

static void close_database(struct work_item *job)
{
    database_close(&CONTAINER_OF(job, struct archive, farewell)->database);
}

static void on_database_closed(struct work_item *job)
{
    work_queue_close(&CONTAINER_OF(job, struct archive, farewell)->queue);
}

/* Closing writes too, so it belongs on the queue, where a stop need not wait for a hung disk. */
static void finish_if_closing(struct archive *archive)
{
    if (!archive->closing || archive->flush)
        return;
    archive->farewell = (struct work_item){.work = close_database, .done = on_database_closed};
    work_queue_submit(&archive->queue, &archive->farewell);
}

static void on_flushed(struct work_item *job)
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
    for (size_t i = 0; i < KINDS_MAX; i++) {
        if (flush->failure.code && !archive->tables[i].table)
            archive->tables[i] = flush->tables[i];
        else
            free(flush->tables[i].table);
    }
    if (flush->failure.code && has_tables(archive->tables))
        error_prefix(&flush->failure, "the instruction table is not stored");
    note_failure(archive, &flush->failure);
    if (flush->began_anew && !archive->closing)
        archive->on_emptied(archive->context);
    free(flush);
    archive->flush = NULL;

    /* Only the latest state matters, so a long outage costs little memory. */
    for (struct commit *commit = archive->waiting; commit && commit->next; commit = commit->next) {
        draft_free(&commit->state.draft);
        commit->has_state = false;
    }
    if (!archive->failure.code) {
        begin_flush(archive);
        begin_pruning(archive);
    } else if (!archive->closing) {
        uv_timer_start(&archive->retry, on_retry, RETRY_MS, 0);
    }
    finish_if_closing(archive);
    if (archive_is_idle(archive))
        archive->on_idle(archive->context);
}

struct recall {
    const struct machine *machine;
    struct stored_state *stored;
};

static bool recall(sqlite3 *db, void *argument, probed_error *error)
{
    const struct recall *request = argument;

    if (store_read_state(db, request->machine, request->stored, error))
        return true;
    draft_free(&request->stored->state.draft);
    *request->stored = (struct stored_state){0};
    return false;
}

bool archive_start(struct archive *archive, uv_loop_t *loop, const char *state_dir,
                   const struct machine *machine, struct stored_state *stored, probed_error *error)
{
    struct database *database = &archive->database;
    struct attempt attempt = {.operation = recall, .argument = &(struct recall){machine, stored}};

    database->directory = state_dir;
    text_format(database->path, sizeof database->path, "%s/probed.db", state_dir);
    if (!database_try(database, &attempt) && store_is_refusal(&attempt.failure))
        return FAIL(error, attempt.failure.code, "cannot use %s: %s", database->path,
                    attempt.failure.message);
    note_failure(archive, &attempt.failure);
    archive->last_run_id = stored->last_run.id;
    if (!work_queue_start(&archive->queue, loop, error))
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

void archive_store_table(struct archive *archive, size_t kind, const struct stored_table *table)
{
    free(archive->tables[kind].table);
    archive->tables[kind] = *table;
    begin_flush(archive);
}

bool archive_owes_tables(const struct archive *archive)
{
    return has_tables(archive->tables) || (archive->flush && has_tables(archive->flush->tables));
}

bool archive_is_idle(const struct archive *archive)
{
    return !archive->flush;
}

void archive_close(struct archive *archive)
{
    if (!archive->queue.started)
        return;
    archive->closing = true;
    begin_flush(archive);
    uv_close((uv_handle_t *)&archive->retry, NULL);
    finish_if_closing(archive);
}

void archive_free(struct archive *archive)
{
    while (archive->waiting)
        drop_first(archive);
    for (size_t i = 0; i < KINDS_MAX; i++)
        free(archive->tables[i].table);
    database_close(&archive->database);
}
