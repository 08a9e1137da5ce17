#include "daemon/store/database.h"

#include "daemon/log.h"

static void abandon(struct database *database)
{
    sqlite3_close(database->db);
    database->db = NULL;
}

/* Writes to a file that has been deleted would succeed, and be lost. */
static bool abandon_if_moved(struct database *database)
{
    int moved = 0;

    if (database->db)
        sqlite3_file_control(database->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved)
        abandon(database);
    return moved;
}

static bool try_once(struct database *database, struct attempt *attempt)
{
    attempt->failure = (probed_error){0};
    /* A connection that was opened read-only stays so, even when the file no longer is. */
    if (database->db && sqlite3_db_readonly(database->db, "main"))
        abandon(database);
    if (!database->db) {
        file_make_directory(database->directory, NULL); /* a read-only one may still be read */
        database->db = store_open(database->path, &attempt->failure);
    }
    if (database->db && attempt->operation(database->db, attempt->argument, &attempt->failure))
        return true;
    /* Opening again cures much, but on a full disk may lose the room that reading needs. */
    if (attempt->failure.code != PROBED_ERROR_LIMIT)
        abandon(database);
    return false;
}

bool database_try(struct database *database, struct attempt *attempt)
{
    char aside[PATH_SIZE];

    attempt->began_anew = abandon_if_moved(database);
    if (try_once(database, attempt))
        return true;
    if (attempt->failure.code != PROBED_ERROR_DAMAGED ||
        !store_move_aside(database->path, aside, sizeof aside, &attempt->failure))
        return false;
    log_warning("the database is corrupt; moved it to %s and began a new one", aside);
    attempt->began_anew = true;
    return try_once(database, attempt);
}

void database_close(struct database *database)
{
    abandon_if_moved(database);
    store_close(database->db);
    database->db = NULL;
}
