#include "daemon/store/schema.h"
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
    const char *const steps[] = {"ALTER TABLE machines ADD extra", "UPDATE machines SET extra = 5",
                                 NULL};

    ck_assert(schema_apply(session.db, &(struct schema){"", steps}, NULL));
    ck_assert_int_eq(ask("PRAGMA user_version"), 3);
    ck_assert_int_eq(ask("SELECT extra FROM machines WHERE identity = 'kept'"), 5);

    probed_error error;
    ck_assert(!schema_apply(session.db, &schema_current, &error));
    ck_assert_int_eq(error.code, PROBED_ERROR_TOO_NEW);
}
END_TEST

START_TEST(a_failed_migration_changes_nothing)
{
    const char *const steps[] = {"DELETE FROM machines", "NOT SQL", NULL};

    ck_assert(!schema_apply(session.db, &(struct schema){"", steps}, NULL));
    ck_assert_int_eq(ask("PRAGMA user_version"), 1);
    ck_assert_int_eq(ask("SELECT count(*) FROM machines"), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_definition_and_the_migrations_agree);
    tcase_add_test(tests, migrations_run_in_order_and_keep_the_data);
    tcase_add_test(tests, a_failed_migration_changes_nothing);
}
