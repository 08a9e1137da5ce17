/* Brings a database to this release's format, or refuses it. */
#pragma once

#include "daemon/store/sql.h"

enum { SCHEMA_APPLICATION_ID = 0x50524244 };

struct schema {
    const char *definition;        /* makes the latest version from nothing */
    const char *const *migrations; /* the first goes from version 1 to 2; ends with NULL */
};

extern const struct schema schema_current;

/*
 * Gives the version, or 0 for an empty database. A later release's fails with TOO_NEW, and another
 * program's with DENIED.
 */
bool schema_identify(sqlite3 *db, const struct schema *schema, int64_t *version,
                     probed_error *error);

/* Creates or migrates in one transaction, unless schema_identify() fails. */
bool schema_apply(sqlite3 *db, const struct schema *schema, probed_error *error);
