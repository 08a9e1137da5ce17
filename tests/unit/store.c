#include <stdlib.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/store/archive.h"
#include "daemon/store/schema.h"
#include "lib/base/text.h"
#include "tests/unit/unit.h"

static struct session session;

static void set_up(void)
{
    sqlite3_open(":memory:", &session.db);
    ck_assert(schema_apply(session.db, &schema_current, NULL));
    sql_script(&session, "INSERT INTO machines VALUES (1, 'kept', 0)");
}

static void tear_down(void)
{
    sqlite3_close(session.db);
}

static int64_t ask(const char *query)
{
    return sql_run(&session, query, "");
}

START_TEST(the_definition_and_the_migrations_agree)
{
    int64_t steps = 0;

    while (schema_current.migrations[steps])
        steps++;
    ck_assert_int_eq(ask("PRAGMA user_version"), 1 + steps);
    ck_assert_int_eq(ask("PRAGMA application_id"), SCHEMA_APPLICATION_ID);
}
END_TEST

START_TEST(migrations_run_in_order_and_keep_the_data)
{
    const char *const steps[] = {"NOT RUN", "NOT RUN", "ALTER TABLE machines ADD extra",
                                 "UPDATE machines SET extra = 5", NULL};

    ck_assert(schema_apply(session.db, &(struct schema){"", steps}, NULL));
    ck_assert_int_eq(ask("PRAGMA user_version"), 5);
    ck_assert_int_eq(ask("SELECT extra FROM machines WHERE identity = 'kept'"), 5);

    probed_error error;
    ck_assert(!schema_apply(session.db, &schema_current, &error));
    ck_assert_int_eq(error.code, PROBED_ERROR_TOO_NEW);
}
END_TEST

START_TEST(a_failed_migration_changes_nothing)
{
    const char *const steps[] = {"NOT RUN", "NOT RUN", "DELETE FROM machines", "NOT SQL", NULL};

    ck_assert(!schema_apply(session.db, &(struct schema){"", steps}, NULL));
    ck_assert_int_eq(ask("PRAGMA user_version"), 3);
    ck_assert_int_eq(ask("SELECT count(*) FROM machines"), 1);
}
END_TEST

START_TEST(pruning_goes_in_steps)
{
    bool more;

    sql_script(&session,
               "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000)"
               " INSERT INTO runs SELECT i, 1, '', i, 0, '', '', '', 0, '', '', i FROM n;"
               "INSERT INTO run_values SELECT a.id, b.id, NULL, 0, 0, '', 0, NULL"
               " FROM runs AS a, runs AS b WHERE a.id <= 5; PRAGMA foreign_keys = ON");
    for (int64_t left = 3000, now; left > 1; left = now) {
        ck_assert(store_prune(session.db, &(struct retention){.mib = 1e-6}, &more, NULL));
        now = ask("SELECT count(*) FROM runs");
        ck_assert(now < left && left - now <= (left > 2996 ? 2 : 50));
        ck_assert(more || now == 1);
    }
    ck_assert_int_eq(ask("SELECT id FROM runs"), 3000);
}
END_TEST

enum { FLOOD = 2048 };

/* Each number is how many of the flood's queries had been answered by then. */
struct flood {
    struct archive archive;
    unsigned answered, at_commit, at_other_answer;
    unsigned refused;
};

static void on_flood_answer(void *context, const struct writer *result, const probed_error *error)
{
    struct flood *flood = context;

    (void)result;
    ++*(error ? &flood->refused : &flood->answered);
}

static void on_other_answer(void *context, const struct writer *result, const probed_error *error)
{
    struct flood *flood = context;

    ck_assert(result->size > 0 && !error);
    flood->at_other_answer = flood->answered;
    archive_close(&flood->archive);
}

static void on_committed(void *context)
{
    struct flood *flood = context;

    flood->at_commit = flood->answered;
}

START_TEST(a_flood_of_queries_holds_up_no_commit_other_user_or_stop)
{
    static const char *const files[] = {"probed.db", "probed.db-wal", "probed.db-shm", ""};
    struct flood flood = {.archive = {.on_idle = on_committed, .context = &flood}};
    char directory[] = "/tmp/probed-XXXXXX";
    uv_loop_t loop;

    ck_assert(mkdtemp(directory) && uv_loop_init(&loop) == 0);
    ck_assert(archive_start(&flood.archive, &loop, directory, &(struct machine){0},
                            &(struct stored_state){0}, NULL));
    for (int i = 0; i < FLOOD; i++)
        archive_history(&flood.archive, 1, "", 1000, on_flood_answer, &flood);
    archive_history(&flood.archive, 2, "", 1, on_other_answer, &flood);
    archive_commit(&flood.archive, allocate(sizeof(struct commit)));
    uv_run(&loop, UV_RUN_DEFAULT);

    ck_assert(!flood.archive.failure.code && flood.archive.waiting_count == 0);
    ck_assert_uint_eq(flood.at_commit, 1);
    ck_assert_uint_eq(flood.at_other_answer, 2);
    ck_assert_uint_eq(flood.refused, FLOOD - 2);
    archive_free(&flood.archive);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    for (size_t i = 0; i < COUNT(files); i++) {
        char path[PATH_SIZE];

        text_format(path, sizeof path, "%s/%s", directory, files[i]);
        remove(path);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_definition_and_the_migrations_agree);
    tcase_add_test(tests, migrations_run_in_order_and_keep_the_data);
    tcase_add_test(tests, a_failed_migration_changes_nothing);
    tcase_add_test(tests, pruning_goes_in_steps);
    tcase_add_test(tests, a_flood_of_queries_holds_up_no_commit_other_user_or_stop);
}
