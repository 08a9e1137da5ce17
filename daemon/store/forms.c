/* The instruction table in the database. */
#include <stdlib.h>
#include <string.h>

#include "daemon/store/sql.h"
#include "daemon/store/store.h"
#include "lib/base/text.h"
#include "lib/isa/block.h"

/* A few moves between unlike machines, in about 20 MiB. */
enum { CHANGES_MAX = 200000 };

static const char WEIGHT_PREFIX[] = "weight.";

/* Never negative. */
static int64_t digest_of(const struct form_entry *entry)
{
    return (int64_t)(form_digest(entry) >> 1);
}

static size_t read_costs(struct session *session, sqlite3_stmt *row, struct cost costs[COSTS_MAX])
{
    size_t count = 0;

    while (count < COSTS_MAX && sql_step(session, row)) {
        costs[count] = (struct cost){.value = (uint32_t)sqlite3_column_int64(row, 3),
                                     .error = (uint32_t)sqlite3_column_int64(row, 4),
                                     .noisy = sqlite3_column_int(row, 5) != 0};
        count += cost_parse(sql_text(row, 0), sql_text(row, 1), sql_text(row, 2), &costs[count]);
    }
    return count;
}

/* Returns whether all can stand. An altered number passes SQLite's checks, but not the digest. */
static bool read_forms(struct session *session, int64_t table_id, struct form_builder *builder)
{
    sqlite3_stmt *row = sql_prepare(session, "SELECT id, name, extension, code, message, "
                                             "measured_at, digest FROM forms WHERE table_id = ?");
    sqlite3_stmt *cost_row =
        sql_prepare(session, "SELECT kind, source, destination, value, error, noisy"
                             " FROM form_costs WHERE form_id = ? AND value NOT NULL");
    bool intact = true;

    sql_bind(session, row, "i", table_id);
    while (sql_step(session, row)) {
        struct cost costs[COSTS_MAX];

        sql_bind(session, cost_row, "i", (int64_t)sqlite3_column_int64(row, 0));
        struct form_entry entry = {.name = sql_text(row, 1),
                                   .extension = sql_text(row, 2),
                                   .code = gap_parse(sql_text(row, 3)),
                                   .message = sql_text(row, 4),
                                   .measured_at = sqlite3_column_double(row, 5),
                                   .costs = costs,
                                   .cost_count = read_costs(session, cost_row, costs)};
        if (digest_of(&entry) == sqlite3_column_int64(row, 6)) {
            form_builder_add(builder, &entry);
            intact &= entry.cost_count > 0 || entry.code != GAP_DISABLED; /* it may be on now */
        } else {
            sql_run(session, "UPDATE forms SET digest = -1 WHERE id = ?", "i",
                    (int64_t)sqlite3_column_int64(row, 0));
            intact = false;
        }
    }
    sqlite3_finalize(row);
    sqlite3_finalize(cost_row);
    return intact;
}

static int64_t model_digest(const struct model *model)
{
    return (int64_t)(model_hash(0, model) >> 1);
}

/* As "weight.7.vector_loads". A name that this release does not know is skipped. */
static void read_weight(const char *name, int64_t value, struct model *model)
{
    char *dot;
    unsigned long unit = text_starts(name, WEIGHT_PREFIX)
                             ? strtoul(name + strlen(WEIGHT_PREFIX), &dot, 10)
                             : MODEL_UNITS;
    enum demand demand =
        unit < MODEL_UNITS && *dot == '.' ? model_find_demand(dot + 1) : DEMAND_COUNT;

    if (demand < DEMAND_COUNT)
        model->weights[demand][unit] = (int16_t)value;
}

/* Returns whether it matches its digest. */
static bool read_model(struct session *session, int64_t table_id, int64_t digest,
                       struct model *model)
{
    sqlite3_stmt *row =
        sql_prepare(session, "SELECT name, value FROM form_model WHERE table_id = ?");

    sql_bind(session, row, "i", table_id);
    while (sql_step(session, row)) {
        model_set_figure(model, sql_text(row, 0), (uint32_t)sqlite3_column_int64(row, 1));
        read_weight(sql_text(row, 0), sqlite3_column_int64(row, 1), model);
    }
    sqlite3_finalize(row);
    if (model_digest(model) == digest)
        return true;
    *model = (struct model){0};
    return false;
}

static void put_figure(struct session *session, sqlite3_stmt *insert, const char *name,
                       int64_t value)
{
    if (value == 0)
        return;
    sql_bind(session, insert, "si", name, value);
    sql_step(session, insert);
}

static void write_model(struct session *session, int64_t table_id, const struct model *model)
{
    sqlite3_stmt *insert = sql_prepare(session, "INSERT INTO form_model VALUES (?3, ?1, ?2)");
    char name[MODEL_NAME_SIZE];

    sql_run(session, "DELETE FROM form_model WHERE table_id = ?", "i", table_id);
    sql_bind(session, insert, "sii", "", (int64_t)0, table_id); /* the last stays bound */
    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        model_figure_name(i, name);
        put_figure(session, insert, name, model_figure(model, i));
    }
    for (enum demand demand = 0; demand < DEMAND_COUNT; demand++) {
        for (size_t i = 0; demand_names[demand] && i < MODEL_UNITS; i++) {
            text_format(name, sizeof name, "%s%zu.%s", WEIGHT_PREFIX, i, demand_names[demand]);
            put_figure(session, insert, name, model->weights[demand][i]);
        }
    }
    sqlite3_finalize(insert);
}

bool store_read_forms(sqlite3 *db, struct stored_table *stored, probed_error *error)
{
    struct session session = {.db = db};
    struct form_table_info info = *form_table_info(stored->table);
    struct form_builder builder = {0};
    struct stored_table found = *stored;

    sql_script(&session, "BEGIN");
    sqlite3_stmt *row = sql_prepare(
        &session, "SELECT started_at, settled, modelled_at, digest, id, decoder, core, devices,"
                  " (cpu, machine, device) != (?1, ?3, ?4) OR"
                  " (?2 != '' AND (core, devices) != (?2, ?6)) FROM form_table WHERE method = ?5"
                  " AND ((cpu, core) = (?1, ?2) OR ((machine, device) = (?3, ?4) AND"
                  " '' IN (core, ?2)))");
    sql_bind(&session, row, "ssssii", stored->model_id, stored->design, info.machine_id, info.kind,
             (int64_t)info.method, (int64_t)stored->kind_count);
    if (sql_step(&session, row)) {
        int64_t id = sqlite3_column_int64(row, 4);

        if (!*stored->design) {
            text_copy(found.design, sizeof found.design, sql_text(row, 6));
            found.kind_count = size_max(1, size_min(KINDS_MAX, (size_t)sqlite3_column_int(row, 7)));
        }
        found.moved = sqlite3_column_int(row, 8);
        info.decoder_version = (uint32_t)sqlite3_column_int64(row, 5);
        info.started_at = sqlite3_column_double(row, 0);
        info.settled = read_forms(&session, id, &builder) && sqlite3_column_int(row, 1);
        info.model.measured_at = sqlite3_column_double(row, 2);
        info.settled &= read_model(&session, id, sqlite3_column_int64(row, 3), &info.model);

        /* An earlier release's model lacks rows, which are then measured. */
        info.settled &= model_is_current(&info.model) || info.model.measured_at == 0;
        info.settled &= !block_decoder_differs(info.arch, info.decoder_version);
    }
    sqlite3_finalize(row);
    sql_finish(&session);

    found.table =
        sql_succeeded(&session, error) ? form_builder_freeze(&builder, &info, error) : NULL;
    form_builder_free(&builder);
    if (!found.table)
        return false;
    free(stored->table);
    *stored = found;
    return true;
}

enum { FIND, PUT_FORM, CLEAR_COSTS, PUT_COST, STATEMENTS };

static const char *const statement_texts[STATEMENTS] = {
    [FIND] = "SELECT id, digest FROM forms WHERE name = ? AND table_id = ?",
    [PUT_FORM] =
        "INSERT INTO forms VALUES (NULL, ?7, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (table_id, name)"
        " DO UPDATE SET extension = ?2, code = ?3, message = ?4, measured_at = ?5, digest = ?6",
    [CLEAR_COSTS] = "UPDATE form_costs SET value = NULL WHERE form_id = ?",
    [PUT_COST] = "INSERT INTO form_costs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, CASE WHEN NOT ?7 THEN"
                 " ?5 END) ON CONFLICT (form_id, kind, source, destination) DO UPDATE SET value ="
                 " ?5, error = ?6, noisy = ?7, clean_value = coalesce(excluded.clean_value,"
                 " clean_value)",
};

static void write_form(struct session *session, sqlite3_stmt *const *statements, int64_t table_id,
                       const struct form_entry *entry)
{
    int64_t digest = digest_of(entry);

    sql_bind(session, statements[FIND], "si", entry->name, table_id);
    bool known = sql_step(session, statements[FIND]);
    int64_t id = known ? sqlite3_column_int64(statements[FIND], 0) : 0;
    if (known && sqlite3_column_int64(statements[FIND], 1) == digest)
        return;

    sql_bind(session, statements[PUT_FORM], "ssssdii", entry->name, entry->extension,
             entry->cost_count ? NULL : gap_names[entry->code], entry->message, entry->measured_at,
             digest, table_id);
    sql_step(session, statements[PUT_FORM]);
    id = known ? id : sqlite3_last_insert_rowid(session->db);
    sql_bind(session, statements[CLEAR_COSTS], "i", id);
    sql_step(session, statements[CLEAR_COSTS]);
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++) {
        struct cost_words words = cost_spell(cost);

        sql_bind(session, statements[PUT_COST], "isssiib", id, words.kind, words.from, words.to,
                 (int64_t)cost->value, (int64_t)cost->error, cost->noisy);
        sql_step(session, statements[PUT_COST]);
    }
}

static void delete_other_forms(struct session *session, int64_t table_id,
                               const struct form_table *table)
{
    sqlite3_stmt *row = sql_prepare(session, "SELECT name, id FROM forms WHERE table_id = ?");
    struct form_entry entry;

    sql_bind(session, row, "i", table_id);
    while (sql_step(session, row))
        if (!form_table_find(table, sql_text(row, 0), &entry) ||
            !text_equal(entry.name, sql_text(row, 0)))
            sql_run(session, "DELETE FROM forms WHERE id = ?", "i",
                    (int64_t)sqlite3_column_int64(row, 1));
    sqlite3_finalize(row);
}

bool store_write_forms(sqlite3 *db, const struct stored_table *stored,
                       const struct retention *retention, probed_error *error)
{
    const struct form_table *table = stored->table;
    const struct form_table_info *info = form_table_info(table);
    struct session session = {.db = db};
    sqlite3_stmt *statements[STATEMENTS];
    struct form_entry entry;

    sql_script(&session, "BEGIN IMMEDIATE");
    /* It takes the place of another CPU's, so that the history shows what changed. */
    int64_t id = sql_run(&session,
                         "SELECT coalesce((SELECT id FROM (SELECT id, core = ?2 AS same, device = "
                         "?3 AS named FROM form_table"
                         " WHERE cpu != ?1 OR core IN (?2, '')) ORDER BY same DESC, named DESC),"
                         " (SELECT max(id) + 1 FROM form_table), 1)",
                         "sss", stored->model_id, stored->design, info->kind);
    int64_t other_pages = sql_used_pages(&session) -
                          sql_run(&session, "SELECT pages FROM form_table WHERE id = ?", "i", id);
    sql_run(&session, "REPLACE INTO form_table VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
            "issssiiidbdi", id, stored->model_id, stored->design, info->machine_id, info->kind,
            (int64_t)stored->kind_count, (int64_t)info->decoder_version, (int64_t)info->method,
            info->started_at, info->settled != 0, info->model.measured_at,
            model_digest(&info->model));
    write_model(&session, id, &info->model);
    for (size_t i = 0; i < STATEMENTS; i++)
        statements[i] = sql_prepare(&session, statement_texts[i]);
    for (size_t i = 0; form_table_at(table, i, &entry); i++)
        write_form(&session, statements, id, &entry);
    for (size_t i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(statements[i]);
    delete_other_forms(&session, id, table);
    sql_run(&session,
            "DELETE FROM form_changes WHERE id <= (SELECT max(id) FROM form_changes) - ?1"
            " OR (?2 > 0 AND changed_at < (SELECT max(changed_at) FROM form_changes) - ?2)",
            "id", (int64_t)CHANGES_MAX, retention->days * DAY_S);
    sql_run(&session, "UPDATE form_table SET pages = ? WHERE id = ?", "ii",
            sql_used_pages(&session) - other_pages, id);
    sql_finish(&session);
    return sql_succeeded(&session, error);
}
