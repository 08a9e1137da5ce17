/* The way to a database that can be deleted, corrupted or unwritable at any time. One thread's. */
#pragma once

#include "daemon/store/store.h"
#include "lib/base/file.h"

struct database {
    const char *directory;
    char path[PATH_SIZE];
    sqlite3 *db; /* NULL while it cannot be opened */
};

/* One use of the database, and how it went. */
struct attempt {
    bool (*operation)(sqlite3 *db, void *argument, probed_error *error);
    void *argument;
    probed_error failure; /* its code is 0 after a success */
    bool began_anew;      /* what was stored is gone */
};

/* Opens the database if need be. A corrupt one is moved aside, and a new one takes its place. */
bool database_try(struct database *database, struct attempt *attempt);

void database_close(struct database *database);
