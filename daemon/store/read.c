#include <math.h>

#include "daemon/store/sql.h"
#include "daemon/store/store.h"
#include "lib/base/text.h"
#include "proto/codec.h"

#define RUN_COLUMNS                                                                          \
    "runs.id, trigger, probe_groups, started_at, seconds, thermal_state, celsius, outcome, " \
    "message"
enum { RUN_COLUMN_COUNT = 9 };

/* Anybody with the file could have edited it, so what is read is cleaned like any outside text. */
static void read_text(sqlite3_stmt *row, int column, char *out, size_t size)
{
    text_clean(out, size, sql_text(row, column), strlen(sql_text(row, column)));
}

static unsigned read_word(sqlite3_stmt *row, int column, const char *const *words, size_t count)
{
    int index = text_index(sql_text(row, column), words, count);

    return index < 0 ? 0 : (unsigned)index;
}

static struct run read_run(sqlite3_stmt *row)
{
    struct run run = {.id = (uint64_t)sqlite3_column_int64(row, 0),
                      .trigger = read_word(row, 1, trigger_names, TRIGGER_COUNT),
                      .started_at = sql_real(row, 3),
                      .seconds = sql_real(row, 4),
                      .thermal_state = thermal_parse(sql_text(row, 5)),
                      .celsius = sql_real(row, 6),
                      .outcome = read_word(row, 7, outcome_names, OUTCOME_COUNT)};

    groups_parse(sql_text(row, 2), &run.groups, NULL);
    read_text(row, 8, run.message, sizeof run.message);
    return run;
}

static void read_figure(sqlite3_stmt *row, const char *key, enum group group, struct draft *draft)
{
    struct figure figure = {.group = group,
                            .value = sql_real(row, 2),
                            .error = sql_real(row, 3),
                            .origin = origin_parse(sql_text(row, 5)),
                            .stable = sqlite3_column_int(row, 6),
                            .noisy = sqlite3_column_int(row, 7),
                            .measured_at = sqlite3_column_double(row, 8),
                            .thermal_state = thermal_parse(sql_text(row, 9)),
                            .disagreeing_runs = (unsigned)sqlite3_column_int(row, 10)};

    text_copy(figure.key, sizeof figure.key, key);
    read_text(row, 4, figure.unit, sizeof figure.unit);
    draft_put_figure(draft, &figure);
}

static void read_gap(sqlite3_stmt *row, const char *key, enum group group, struct draft *draft)
{
    struct gap gap = {.group = group, .code = gap_parse(sql_text(row, 2))};

    text_copy(gap.key, sizeof gap.key, key);
    read_text(row, 3, gap.message, sizeof gap.message);
    draft_put_gap(draft, &gap);
}

static void read_note(sqlite3_stmt *row, const char *key, enum group group, struct draft *draft)
{
    struct note note = {.group = group};

    text_copy(note.key, sizeof note.key, key);
    read_text(row, 2, note.text, sizeof note.text);
    draft_put_note(draft, &note);
}

static const struct {
    const char *query; /* starts with the key and the group */
    void (*read)(sqlite3_stmt *row, const char *key, enum group group, struct draft *draft);
} sections[] = {
    {"SELECT key, probe_group, value, error, unit, origin, stable, noisy, measured_at,"
     " thermal_state, dissent FROM figures WHERE machine_id = ?",
     read_figure},
    {"SELECT prefix, probe_group, code, message FROM gaps WHERE machine_id = ?", read_gap},
    {"SELECT key, probe_group, text FROM notes WHERE machine_id = ?", read_note},
};

static void recall_state(struct session *session, const struct machine *machine,
                         struct state *state)
{
    int64_t id = sql_run(session, "SELECT id FROM machines WHERE identity = ?", "s", machine->id);

    state->measured =
        (unsigned)sql_run(session, "SELECT measured_groups FROM machines WHERE id = ?", "i", id);
    for (size_t i = 0; i < COUNT(sections); i++) {
        sqlite3_stmt *row = sql_prepare(session, sections[i].query);

        sql_bind(session, row, "i", id);
        while (sql_step(session, row))
            if (key_is_valid(sql_text(row, 0)))
                sections[i].read(row, sql_text(row, 0), read_word(row, 1, group_names, GROUP_COUNT),
                                 &state->draft);
        sqlite3_finalize(row);
    }
}

bool store_read_state(sqlite3 *db, const struct machine *machine, struct stored_state *stored,
                      probed_error *error)
{
    struct session session = {.db = db};
    sqlite3_stmt *row =
        sql_prepare(&session, "SELECT identity, boot_id, generation FROM publication"
                              " JOIN machines ON machines.id = machine_id");

    if (sql_step(&session, row)) {
        stored->other_machine = !text_equal(sql_text(row, 0), machine->id);
        stored->same_boot = *machine->boot_id && text_equal(sql_text(row, 1), machine->boot_id);
        stored->generation = (uint64_t)sqlite3_column_int64(row, 2);
    }
    sqlite3_finalize(row);

    row = sql_prepare(&session, "SELECT " RUN_COLUMNS " FROM runs ORDER BY id DESC LIMIT 1");
    if (sql_step(&session, row))
        stored->last_run = read_run(row);
    sqlite3_finalize(row);
    if (stored->last_run.outcome == OUTCOME_RUNNING)
        stored->last_run.outcome = OUTCOME_INTERRUPTED;

    recall_state(&session, machine, &stored->state);
    return sql_succeeded(&session, error) &&
           (!stored->state.draft.out_of_memory || FAIL_MEMORY(error));
}

static void write_reading(struct writer *out, sqlite3_stmt *row, const struct run *run)
{
    int first = RUN_COLUMN_COUNT;
    char unit[UNIT_SIZE];
    probed_record record = {.value = sql_real(row, first),
                            .error = sql_real(row, first + 1),
                            .origin = origin_names[origin_parse(sql_text(row, first + 2))],
                            .noisy = sqlite3_column_int(row, first + 3),
                            .stable = sqlite3_column_int(row, first + 4),
                            .unit = unit,
                            .measured_at = run->started_at,
                            .thermal_state = thermal_names[run->thermal_state]};

    read_text(row, first + 5, unit, sizeof unit);
    write_text(out, "record");
    codec_write_record(out, &record);
}

static size_t write_runs(struct session *session, unsigned limit, struct writer *out)
{
    sqlite3_stmt *row =
        sql_prepare(session, "SELECT " RUN_COLUMNS " FROM runs ORDER BY id DESC LIMIT ?");
    size_t count = 0;

    sql_bind(session, row, "i", (int64_t)limit);
    for (; sql_step(session, row); count++) {
        struct run run = read_run(row);

        run_write(out, &run, 0);
    }
    sqlite3_finalize(row);
    return count;
}

/* Follows the key's chain, so the runs that lack it cost nothing. */
static size_t write_readings(struct session *session, const char *key, unsigned limit,
                             struct writer *out)
{
    enum { REJECTED = RUN_COLUMN_COUNT + 6, PREVIOUS };
    sqlite3_stmt *row = sql_prepare(
        session, "SELECT " RUN_COLUMNS ", value, error, origin, noisy, stable, unit,"
                 " rejection NOT NULL, previous_run_id FROM keys, runs, run_values"
                 " WHERE key = ?1 AND runs.id = ?2 AND key_id = keys.id AND run_id = ?2");
    int64_t id = sql_run(session, "SELECT accepted_run_id FROM keys WHERE key = ?", "s", key);
    size_t count = 0;

    /* Only ever backwards, whatever the file says. */
    for (int64_t later = INT64_MAX; id < later && count < limit;) {
        sql_bind(session, row, "si", key, id);
        if (!sql_step(session, row))
            break;
        if (!sqlite3_column_int(row, REJECTED)) {
            struct run run = read_run(row);

            run_write(out, &run, 1);
            write_reading(out, row, &run);
            count++;
        }
        later = id;
        id = sqlite3_column_int64(row, PREVIOUS);
    }
    sqlite3_finalize(row);
    return count;
}

bool store_history(sqlite3 *db, const char *key, unsigned limit, struct writer *result,
                   probed_error *error)
{
    struct session session = {.db = db};
    struct writer items = {0};

    sql_script(&session, "BEGIN");
    size_t count =
        *key ? write_readings(&session, key, limit, &items) : write_runs(&session, limit, &items);
    sql_finish(&session);

    write_array(result, count);
    write_raw(result, items.data, items.size);
    bool complete = !items.failed && !result->failed;
    writer_free(&items);
    return sql_succeeded(&session, error) && (complete || FAIL_MEMORY(error));
}
