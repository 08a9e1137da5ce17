/*
 * Statements with bound parameters. The first failure sticks in the session and makes every later
 * call do nothing, so that a transaction is written straight down and checked once.
 */
#pragma once

#include <sqlite3.h>

#include "lib/base/error.h"

struct session {
    sqlite3 *db;
    int status; /* SQLITE_OK, or the first failure */
    char message[128];
};

/* NULL after a failure. Finish it with sqlite3_finalize(). */
sqlite3_stmt *sql_prepare(struct session *session, const char *text);

/* Rewinds and binds. A letter for each argument: i int64_t, b bool, d double, s text or NULL. */
void sql_bind(struct session *session, sqlite3_stmt *statement, const char *types, ...);

/* True while there is a row. */
bool sql_step(struct session *session, sqlite3_stmt *statement);

/* All of the above at once. Returns the first column of the first row, or 0. */
int64_t sql_run(struct session *session, const char *text, const char *types, ...);

/* Any number of statements without parameters. */
void sql_script(struct session *session, const char *text);

/* Commits, or after a failure rolls back. */
void sql_finish(struct session *session);

int64_t sql_used_pages(struct session *session);

/* A NULL reads as "" or NaN. */
const char *sql_text(sqlite3_stmt *statement, int column);
double sql_real(sqlite3_stmt *statement, int column);

/* Fails with DAMAGED for a corrupt database, and LIMIT for a full disk. */
bool sql_succeeded(const struct session *session, probed_error *error);
