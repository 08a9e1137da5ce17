#include "daemon/store/sql.h"
#include "daemon/store/store.h"

/* A step deletes a few full runs' worth, and is all that a commit or a stop then waits for. */
enum { STEP_ROWS = 4000, STEP_RUNS = 50 };

/*
 * A run has expired once both clocks say so. The timeline alone would run fast on a board that
 * boots in 1970, and the dates alone would let one wrong clock take everything.
 */
static bool has_expired(struct session *session, int64_t run, double keep_days)
{
    return keep_days > 0 &&
           sql_run(session,
                   "SELECT min(new.timeline_s - old.timeline_s,"
                   " abs(new.started_at - old.started_at)) > ? FROM runs AS old, runs AS new"
                   " WHERE old.id = ? AND new.id = (SELECT max(id) FROM runs)",
                   "di", keep_days * DAY_S, run);
}

static bool is_too_large(struct session *session, double keep_mib)
{
    int64_t pages =
        sql_used_pages(session) - sql_run(session, "SELECT sum(pages) FROM form_table", "");

    return keep_mib > 0 &&
           (double)(pages * sql_run(session, "PRAGMA page_size", "")) > keep_mib * (double)MIB;
}

/* A machine goes with its last run, and may free enough that no more runs have to. */
static bool drop_a_machine(struct session *session)
{
    int64_t id = sql_run(session,
                         "SELECT id FROM machines WHERE id NOT IN (SELECT machine_id FROM"
                         " publication) AND NOT EXISTS (SELECT 1 FROM runs WHERE machine_id ="
                         " machines.id)",
                         "");

    if (id)
        sql_run(session, "DELETE FROM machines WHERE id = ?", "i", id);
    return id != 0;
}

static bool drop_a_run(struct session *session, const struct retention *retention)
{
    int64_t id =
        sql_run(session, "SELECT min(id) FROM runs WHERE id < (SELECT max(id) FROM runs)", "");

    if (!id ||
        !(has_expired(session, id, retention->days) || is_too_large(session, retention->mib)))
        return false;
    sql_run(session, "DELETE FROM runs WHERE id = ?", "i", id);
    return true;
}

bool store_prune(sqlite3 *db, const struct retention *retention, bool *more, probed_error *error)
{
    struct session session = {.db = db};
    unsigned before = (unsigned)sqlite3_total_changes(db);
    unsigned rows = 0;

    *more = true;
    sql_script(&session, "BEGIN IMMEDIATE");
    for (int i = 0; *more && i < STEP_RUNS && rows < STEP_ROWS; i++) {
        *more = drop_a_machine(&session) || drop_a_run(&session, retention);
        rows = (unsigned)sqlite3_total_changes(db) - before;
    }
    if (rows > 0)
        sql_script(&session, "DELETE FROM keys WHERE last_run_id < (SELECT min(id) FROM runs)");
    sql_finish(&session);
    return sql_succeeded(&session, error);
}
