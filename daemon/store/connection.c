#include "daemon/store/connection.h"

#include "daemon/log.h"

static void abandon(struct connection *connection)
{
    sqlite3_close(connection->db);
    connection->db = NULL;
}

/* Writes to a file that has been deleted would succeed, and be lost. */
static bool abandon_if_moved(struct connection *connection)
{
    int moved = 0;

    if (connection->db)
        sqlite3_file_control(connection->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved)
        abandon(connection);
    return moved;
}

static bool try_once(struct connection *connection, struct attempt *attempt)
{
    attempt->failure = (probed_error){0};
    /* A connection that was opened read-only stays so, even when the file no longer is. */
    if (connection->db && sqlite3_db_readonly(connection->db, "main"))
        abandon(connection);
    if (!connection->db)
        connection->db = store_open(connection->path, &attempt->failure);
    if (connection->db && attempt->operation(connection->db, attempt->argument, &attempt->failure))
        return true;
    /* Opening again cures much, but on a full disk may lose the room that reading needs. */
    if (attempt->failure.code != PROBED_ERROR_LIMIT)
        abandon(connection);
    return false;
}

bool connection_try(struct connection *connection, struct attempt *attempt)
{
    char aside[PATH_SIZE];

    attempt->began_anew = abandon_if_moved(connection);
    if (try_once(connection, attempt))
        return true;
    if (attempt->failure.code != PROBED_ERROR_DAMAGED ||
        !store_move_aside(connection->path, aside, sizeof aside, &attempt->failure))
        return false;
    log_warning("the database is corrupt; moved it to %s and began a new one", aside);
    attempt->began_anew = true;
    return try_once(connection, attempt);
}

void connection_close(struct connection *connection)
{
    abandon_if_moved(connection);
    store_close(connection->db);
    connection->db = NULL;
}
