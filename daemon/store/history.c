/* The queue of `history` calls. */
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/store/archive.h"
#include "lib/base/text.h"

struct query {
    struct work_item job;
    struct archive *archive;
    struct query *next;
    uid_t user;
    uint64_t round; /* a user has at most one query in each */
    char key[KEY_SIZE];
    unsigned limit;
    struct attempt attempt;
    struct writer result;
    history_fn *done;
    void *context;
};

static bool read_history(sqlite3 *db, void *argument, probed_error *error)
{
    struct query *query = argument;

    writer_free(&query->result);
    return store_history(db, query->key, query->limit, &query->result, error);
}

static void run_query(struct work_item *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);

    if (!database_try(&query->archive->database, &query->attempt)) {
        error_prefix(&query->attempt.failure, "cannot read the database");
        query->attempt.failure.code = PROBED_ERROR_UNAVAILABLE;
    }
}

static void answer_first(struct archive *archive)
{
    struct query *query = archive->queries;
    const probed_error *failure = &query->attempt.failure;

    query->done(query->context, &query->result, failure->code ? failure : NULL);
    archive->queries = query->next;
    writer_free(&query->result);
    free(query);
}

static void on_queried(struct work_item *job)
{
    struct query *query = CONTAINER_OF(job, struct query, job);
    struct archive *archive = query->archive;

    if (query->attempt.began_anew && !archive->closing)
        archive->on_emptied(archive->context);
    answer_first(archive);
    while (archive->closing && archive->queries) {
        error_set(&archive->queries->attempt.failure, PROBED_ERROR_UNAVAILABLE,
                  "the daemon is stopping");
        answer_first(archive);
    }
    if (archive->queries)
        work_queue_submit(&archive->queue, &archive->queries->job);
}

void archive_history(struct archive *archive, uid_t user, const char *key, unsigned limit,
                     history_fn *done, void *context)
{
    struct query *query = allocate(sizeof *query);
    struct query **place = &archive->queries;

    *query = (struct query){.job = {.work = run_query, .done = on_queried},
                            .archive = archive,
                            .user = user,
                            .round = *place ? (*place)->round : 0,
                            .limit = limit,
                            .attempt = {.operation = read_history, .argument = query},
                            .done = done,
                            .context = context};
    text_copy(query->key, sizeof query->key, key);

    /* A newcomer joins the next round, or two users who come back at once could hold this one. */
    for (query->round++; *place && (*place)->round <= query->round; place = &(*place)->next)
        if ((*place)->user == user && (*place)->round == query->round)
            query->round++;
    query->next = *place;
    *place = query;
    if (query == archive->queries)
        work_queue_submit(&archive->queue, &query->job);
}
