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

/*
 * An ordinary look would roll back a stranger's journal, or leave a log and its index beside their
 * file. This one takes no lock and writes nothing. Other faults are left to the real opening.
 */
static bool is_refused(const char *path, probed_error *error)
{
    char log[PATH_SIZE];
    struct stat status;
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3 *db = NULL;
    probed_error verdict = {0};
    int64_t version;

    text_format(log, sizeof log, "%s-wal", path);
    sqlite3_str_appendall(uri, "file:");
    for (const char *at = path; *at; at++)
        sqlite3_str_appendf(uri, "%%%02x", (unsigned char)*at);
    sqlite3_str_appendall(uri, stat(log, &status) == 0 && status.st_size > 0 ? "?vfs=unix-none"
                                                                             : "?immutable=1");
    char *name = sqlite3_str_finish(uri);
    if (name &&
        sqlite3_open_v2(name, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) == SQLITE_OK) {
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        /* The log's index is then built in memory. */
        sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
        schema_identify(db, &schema_current, &version, &verdict);
    }
    sqlite3_close(db);
    sqlite3_free(name);
    if (!store_is_refusal(&verdict))
        return false;
    error_set(error, verdict.code, "%s", verdict.message);
    return true;
}

/*
 * With a rollback journal, anybody's open reader makes our commits fail. One can also prevent this
 * change; the database is then still read, and the next opening tries again.
 *
 * The way into and out of WAL mode is by MEMORY. Only the header changes, in one write, and a
 * journal left by a kill would shut out readers who cannot roll it back.
 */
static void begin_logging(struct session *session)
{
    if (sqlite3_db_readonly(session->db, "main") ||
        sql_run(session, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", ""))
        return;
    sqlite3_exec(session->db, "PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL", NULL, NULL,
                 NULL);
    if (!sql_run(session, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", ""))
        sql_script(session, "PRAGMA journal_mode = DELETE");
}

static bool configure(sqlite3 *db, probed_error *error)
{
    struct session session = {.db = db};
    int persist = 1;

    /* Another user cannot open a WAL database whose log is gone, as they cannot create one. */
    sqlite3_file_control(db, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    sql_script(&session, "PRAGMA cache_size = -256;" /* KiB; the default doubles the idle daemon */
                         "PRAGMA foreign_keys = ON;"
                         "PRAGMA synchronous = FULL;" /* `stored` survives a power cut */
                         "PRAGMA fullfsync = ON;"     /* which on macOS takes this too */
                         "PRAGMA journal_size_limit = 1048576;");
    begin_logging(&session);
    return sql_succeeded(&session, error);
}

bool store_is_refusal(const probed_error *error)
{
    return error->code == PROBED_ERROR_TOO_NEW || error->code == PROBED_ERROR_DENIED;
}

sqlite3 *store_open(const char *path, probed_error *error)
{
    sqlite3 *db = NULL;

    if (is_refused(path, error))
        return NULL;

    int status = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);
    if (status == SQLITE_OK) {
        sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
        /* It may turn out corrupt, and is then set aside as it is. */
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        if (schema_apply(db, &schema_current, error) && configure(db, error))
            return db;
    } else {
        error_set(error, PROBED_ERROR_SYSTEM, "%s", sqlite3_errstr(status));
    }
    sqlite3_close(db);
    return NULL;
}

/* Left in WAL mode, it would lose its log to root's next sqlite3, and other users with that. */
void store_close(sqlite3 *db)
{
    if (!db)
        return;
    sqlite3_busy_timeout(db, 0);
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    sqlite3_exec(db, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
    sqlite3_close(db);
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
