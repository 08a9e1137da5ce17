#include "daemon/store/sql.h"
#include "daemon/store/store.h"
#include "lib/profile/metric.h"

static int64_t write_machine(struct session *session, const struct machine *machine)
{
    sql_run(session, "INSERT OR IGNORE INTO machines (identity, measured_groups) VALUES (?, 0)",
            "s", machine->id);
    return sql_run(session, "SELECT id FROM machines WHERE identity = ?", "s", machine->id);
}

static void write_figures(struct session *session, int64_t machine, const struct draft *draft)
{
    sqlite3_stmt *insert =
        sql_prepare(session, "INSERT INTO figures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");

    sql_run(session, "DELETE FROM figures WHERE machine_id = ?", "i", machine);
    FIGURES_EACH(figure, draft) {
        sql_bind(session, insert, "issddssbbdsi", machine, figure->key, group_names[figure->group],
                 figure->value, figure->error, figure->unit, origin_names[figure->origin],
                 figure->stable, figure->noisy, figure->measured_at,
                 thermal_names[figure->thermal_state], (int64_t)figure->disagreeing_runs);
        sql_step(session, insert);
    }
    sqlite3_finalize(insert);
}

static void write_state(struct session *session, int64_t machine, const struct commit *commit)
{
    const struct draft *draft = &commit->state.draft;

    sql_run(session, "REPLACE INTO publication VALUES (1, ?, ?, ?)", "isi", machine,
            commit->machine.boot_id, (int64_t)commit->generation);
    sql_run(session, "UPDATE machines SET measured_groups = ? WHERE id = ?", "ii",
            (int64_t)commit->state.measured, machine);
    write_figures(session, machine, draft);

    sql_run(session, "DELETE FROM gaps WHERE machine_id = ?", "i", machine);
    GAPS_EACH(gap, draft)
        sql_run(session, "INSERT INTO gaps VALUES (?, ?, ?, ?, ?)", "issss", machine, gap->key,
                group_names[gap->group], gap_names[gap->code], gap->message);
    sql_run(session, "DELETE FROM notes WHERE machine_id = ?", "i", machine);
    NOTES_EACH(note, draft)
        sql_run(session, "INSERT INTO notes VALUES (?, ?, ?, ?)", "isss", machine, note->key,
                group_names[note->group], note->text);
}

/* A longer gap between two runs may be a clock gone wrong, and ages the history by only this. */
static const double TIMELINE_STEP_MAX_S = 7 * DAY_S;

/* A run is written again with each of its groups, and is then the latest. */
static int64_t write_run(struct session *session, int64_t machine, const struct commit *commit)
{
    const struct run *run = &commit->run;
    int64_t latest = sql_run(session, "SELECT max(id) FROM runs", "");
    int64_t id = (int64_t)run->id > latest ? (int64_t)run->id : latest + 1;
    char groups[GROUP_LIST_SIZE];

    if ((int64_t)run->id <= latest &&
        sql_run(session, "SELECT started_at = ? AND boot_id = ? FROM runs WHERE id = ?", "dsi",
                run->started_at, commit->machine.boot_id, latest))
        id = latest;
    groups_format(run->groups, groups);
    sql_run(session,
            "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, coalesce("
            "(SELECT timeline_s + max(0, min(?4 - started_at, ?12)) FROM runs WHERE id = ?13), 0))"
            " ON CONFLICT (id) DO UPDATE SET seconds = ?5, outcome = ?10, message = ?11",
            "iisddsssdssdi", id, machine, commit->machine.boot_id, run->started_at, run->seconds,
            trigger_names[run->trigger], groups, thermal_names[run->thermal_state], run->celsius,
            outcome_names[run->outcome], run->message, TIMELINE_STEP_MAX_S, latest);
    return id;
}

static void write_values(struct session *session, int64_t run, const struct draft *draft)
{
    sqlite3_stmt *name = sql_prepare(
        session, "INSERT OR IGNORE INTO keys (key, unit, stable, last_run_id) VALUES (?, ?, ?, 0)");
    /* Two groups of a run can give the same key. The later wins, in the earlier's link. */
    sqlite3_stmt *insert = sql_prepare(
        session, "INSERT INTO run_values SELECT ?1, id, accepted_run_id, ?2, ?3, ?4, ?5, ?6"
                 " FROM keys WHERE key = ?7 ON CONFLICT (run_id, key_id) DO UPDATE SET"
                 " value = ?2, error = ?3, origin = ?4, noisy = ?5, rejection = ?6");
    sqlite3_stmt *link = sql_prepare(
        session, "UPDATE keys SET last_run_id = ?1, accepted_run_id ="
                 " CASE WHEN ?2 IS NULL THEN ?1 ELSE accepted_run_id END WHERE key = ?3");

    FIGURES_EACH(figure, draft) {
        const struct metric *metric = metric_find(figure->key);
        const struct gap *gap = draft_gap_for(draft, figure->key);
        const char *rejection = gap && gap->code == GAP_REJECTED ? gap->message : NULL;

        sql_bind(session, name, "ssb", figure->key, metric ? metric->unit : "",
                 metric && metric->stable);
        sql_step(session, name);
        sql_bind(session, insert, "iddsbss", run, figure->value, figure->error,
                 origin_names[figure->origin], figure->noisy, rejection, figure->key);
        sql_step(session, insert);
        sql_bind(session, link, "iss", run, rejection, figure->key);
        sql_step(session, link);
    }
    sqlite3_finalize(name);
    sqlite3_finalize(insert);
    sqlite3_finalize(link);
}

bool store_commit(sqlite3 *db, struct commit *commit, probed_error *error)
{
    struct session session = {.db = db};
    int64_t run = 0;

    sql_script(&session, "BEGIN IMMEDIATE");
    int64_t machine = write_machine(&session, &commit->machine);
    if (commit->has_state)
        write_state(&session, machine, commit);
    if (commit->run.id) {
        run = write_run(&session, machine, commit);
        write_values(&session, run, &commit->findings.accepted);
        write_values(&session, run, &commit->findings.rejected);
    }
    /* Only one run is ever under way, so one before it that says so was cut off. */
    sql_run(&session,
            "UPDATE runs SET outcome = 'interrupted' WHERE outcome = 'running'"
            " AND id = (SELECT max(id) FROM runs WHERE id != ?)",
            "i", run);
    sql_finish(&session);
    if (!sql_succeeded(&session, error))
        return false;
    commit->run.id = (uint64_t)run;
    return true;
}
