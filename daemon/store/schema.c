#include "daemon/store/schema.h"

#include "lib/base/text.h"

extern const char embedded_schema_sql[], embedded_format_2_sql[], embedded_format_3_sql[];

/* To change the format: edit schema.sql, raise its user_version, and append the step here. */
static const char *const migrations[] = {embedded_format_2_sql, embedded_format_3_sql, NULL};

const struct schema schema_current = {embedded_schema_sql, migrations};

static void migrate(struct session *session, const struct schema *schema, int64_t from, int64_t to)
{
    char pragma[48];

    for (int64_t version = from; version < to; version++)
        sql_script(session, schema->migrations[version - 1]);
    text_format(pragma, sizeof pragma, "PRAGMA user_version = %d", (int)to);
    sql_script(session, pragma);
}

static int64_t latest_version(const struct schema *schema)
{
    int64_t latest = 1;

    while (schema->migrations[latest - 1])
        latest++;
    return latest;
}

bool schema_identify(sqlite3 *db, const struct schema *schema, int64_t *version,
                     probed_error *error)
{
    struct session session = {.db = db};
    int64_t application = sql_run(&session, "PRAGMA application_id", "");

    *version = sql_run(&session, "PRAGMA user_version", "");
    bool empty = application == 0 && *version == 0 &&
                 sql_run(&session, "SELECT count(*) FROM sqlite_master", "") == 0;
    if (!sql_succeeded(&session, error))
        return false;
    if (!empty && (application != SCHEMA_APPLICATION_ID || *version < 1))
        return FAIL(error, PROBED_ERROR_DENIED,
                    "it belongs to another program; move it away or pass another --state-dir");
    return *version <= latest_version(schema) ||
           FAIL(error, PROBED_ERROR_TOO_NEW,
                "it has format %d, and this release reads up to %d; upgrade probed or pass "
                "another --state-dir",
                (int)*version, (int)latest_version(schema));
}

bool schema_apply(sqlite3 *db, const struct schema *schema, probed_error *error)
{
    struct session session = {.db = db};
    int64_t version;

    if (!schema_identify(db, schema, &version, error))
        return false;
    if (version == latest_version(schema))
        return true;

    /* Pruning then shrinks the file. This can only be chosen before the first transaction. */
    if (version == 0)
        sql_script(&session, "PRAGMA auto_vacuum = FULL");
    sql_script(&session, "BEGIN IMMEDIATE");
    if (version == 0)
        sql_script(&session, schema->definition);
    else
        migrate(&session, schema, version, latest_version(schema));
    sql_finish(&session);
    return sql_succeeded(&session, error);
}
