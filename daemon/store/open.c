#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/store/schema.h"
#include "daemon/store/store.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* Short, since a failed commit is tried again later and SIGTERM must not wait long. */
enum { BUSY_TIMEOUT_MS = 250 };

static bool configure(sqlite3 *db, probed_error *error)
{
    struct session session = {.db = db};
    int persist = 1;

    /* Another user cannot open a WAL database whose log is gone, as they cannot create one. */
    sqlite3_file_control(db, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    sql_script(&session, "PRAGMA cache_size = -256;" /* KiB; the default doubles the idle daemon */
                         "PRAGMA foreign_keys = ON;"
                         "PRAGMA synchronous = FULL;" /* `stored` survives a power cut */
                         "PRAGMA journal_size_limit = 1048576;");
    /* With a rollback journal, anybody's open reader would make our commits fail. */
    if (!sqlite3_db_readonly(db, "main"))
        sql_script(&session, "PRAGMA journal_mode = WAL");
    return sql_succeeded(&session, error);
}

sqlite3 *store_open(const char *path, probed_error *error)
{
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);

    if (status == SQLITE_OK) {
        sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
        /* Until it is known to be ours, even closing it must not write to it. */
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        if (schema_apply(db, &schema_current, error) && configure(db, error)) {
            sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
            return db;
        }
    } else {
        error_set(error, PROBED_ERROR_SYSTEM, "%s", sqlite3_errstr(status));
    }
    sqlite3_close(db);
    return NULL;
}

bool store_move_aside(const char *path, char *new_path, size_t size, probed_error *error)
{
    /* The database goes last: a new one must never meet the old log. */
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", ""};
    long long stamp = (long long)clock_wall();

    do
        text_format(new_path, size, "%s.corrupt-%lld", path, stamp++);
    while (access(new_path, F_OK) == 0);

    for (size_t i = 0; i < COUNT(suffixes); i++) {
        char from[PATH_SIZE];
        char to[PATH_SIZE];

        text_format(from, sizeof from, "%s%s", path, suffixes[i]);
        text_format(to, sizeof to, "%s%s", new_path, suffixes[i]);
        if (rename(from, to) != 0 && errno != ENOENT)
            return FAIL_ERRNO(error, "it is corrupt, and cannot be moved aside");
    }
    return true;
}
