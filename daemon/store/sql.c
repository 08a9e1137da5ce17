#include "daemon/store/sql.h"

#include <math.h>
#include <stdarg.h>

#include "lib/base/text.h"

static void note(struct session *session, int status)
{
    if (session->status != SQLITE_OK || status == SQLITE_OK || status == SQLITE_ROW ||
        status == SQLITE_DONE)
        return;
    session->status = status;
    text_copy(session->message, sizeof session->message, sqlite3_errmsg(session->db));
}

sqlite3_stmt *sql_prepare(struct session *session, const char *text)
{
    sqlite3_stmt *statement = NULL;

    if (session->status == SQLITE_OK)
        note(session, sqlite3_prepare_v2(session->db, text, -1, &statement, NULL));
    return statement;
}

static void bind_all(struct session *session, sqlite3_stmt *statement, const char *types,
                     va_list args)
{
    sqlite3_reset(statement);
    for (int index = 1; session->status == SQLITE_OK && *types; index++, types++) {
        if (*types == 'i')
            note(session, sqlite3_bind_int64(statement, index, va_arg(args, int64_t)));
        else if (*types == 'b')
            note(session, sqlite3_bind_int(statement, index, va_arg(args, int)));
        else if (*types == 'd')
            note(session, sqlite3_bind_double(statement, index, va_arg(args, double)));
        else
            note(session, sqlite3_bind_text(statement, index, va_arg(args, const char *), -1,
                                            SQLITE_STATIC));
    }
}

void sql_bind(struct session *session, sqlite3_stmt *statement, const char *types, ...)
{
    va_list args;

    va_start(args, types);
    bind_all(session, statement, types, args);
    va_end(args);
}

bool sql_step(struct session *session, sqlite3_stmt *statement)
{
    if (session->status != SQLITE_OK)
        return false;

    int status = sqlite3_step(statement);
    note(session, status);
    return status == SQLITE_ROW;
}

int64_t sql_run(struct session *session, const char *text, const char *types, ...)
{
    sqlite3_stmt *statement = sql_prepare(session, text);
    va_list args;

    va_start(args, types);
    bind_all(session, statement, types, args);
    va_end(args);
    int64_t result = sql_step(session, statement) ? sqlite3_column_int64(statement, 0) : 0;
    note(session, sqlite3_finalize(statement));
    return result;
}

void sql_script(struct session *session, const char *text)
{
    if (session->status == SQLITE_OK)
        note(session, sqlite3_exec(session->db, text, NULL, NULL, NULL));
}

void sql_finish(struct session *session)
{
    sql_script(session, "COMMIT");
    if (!sqlite3_get_autocommit(session->db))
        sqlite3_exec(session->db, "ROLLBACK", NULL, NULL, NULL);
}

int64_t sql_used_pages(struct session *session)
{
    return sql_run(session, "PRAGMA page_count", "") -
           sql_run(session, "PRAGMA freelist_count", "");
}

const char *sql_text(sqlite3_stmt *statement, int column)
{
    const unsigned char *text = sqlite3_column_text(statement, column);

    return text ? (const char *)text : "";
}

double sql_real(sqlite3_stmt *statement, int column)
{
    return sqlite3_column_type(statement, column) == SQLITE_NULL
               ? NAN
               : sqlite3_column_double(statement, column);
}

bool sql_succeeded(const struct session *session, probed_error *error)
{
    bool corrupt = session->status == SQLITE_CORRUPT || session->status == SQLITE_NOTADB;
    int code = corrupt                          ? PROBED_ERROR_DAMAGED
               : session->status == SQLITE_FULL ? PROBED_ERROR_LIMIT
                                                : PROBED_ERROR_SYSTEM;

    return session->status == SQLITE_OK || FAIL(error, code, "%s", session->message);
}
