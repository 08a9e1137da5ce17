#include "lib/timing/turns.h"

#include "tests/unit/unit.h"

START_TEST(the_quickest_rounds_decide)
{
    /* A busy sibling reverses the order in most rounds, and one turn is interrupted. */
    const double ns[][2] = {{20, 18}, {10, 12}, {21, 19}, {10, 500}, {20, 18},
                            {10, 12}, {22, 20}, {10, 12}, {20, 19}};
    double medians[2];

    ck_assert(turns_summarise(ns[0], COUNT(ns), 2, medians));
    ck_assert_double_eq(medians[0], 10);
    ck_assert_double_eq(medians[1], 12);
}
END_TEST

START_TEST(a_round_with_a_missing_time_does_not_count)
{
    const double ns[][2] = {{0, 1}, {10, 12}};
    double medians[2];

    ck_assert(!turns_summarise(ns[0], 1, 2, medians));
    ck_assert(turns_summarise(ns[0], 2, 2, medians));
    ck_assert_double_eq(medians[1], 12);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_quickest_rounds_decide);
    tcase_add_test(tests, a_round_with_a_missing_time_does_not_count);
}
