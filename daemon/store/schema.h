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
 * Creates or migrates in one transaction. A later release's database fails with TOO_NEW, and
 * another program's with DENIED; neither is written to.
 */
bool schema_apply(sqlite3 *db, const struct schema *schema, probed_error *error);
