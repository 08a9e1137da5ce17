#include "lib/timing/turns.h"

#include "tests/unit/unit.h"

START_TEST(the_quickest_rounds_decide)
{
    /* A busy sibling reverses the order in most rounds, and one turn is interrupted. */
    const double rounds[][2] = {{20, 18}, {21, 19}, {10, 500}, {20, 18}, {22, 20}, {10, 12},
                                {20, 19}, {10, 12}, {20, 18},  {10, 12}, {23, 20}};
    double ns[TURNS_KEPT * 2];
    struct turns turns = {.count = 2, .ns = ns};

    for (size_t i = 0; i < COUNT(rounds); i++)
        turns_add(&turns, rounds[i]);
    ck_assert_double_eq(turns_median_ns(&turns, 0), 10);
    ck_assert_double_eq(turns_median_ns(&turns, 1), 12);
}
END_TEST

START_TEST(a_round_with_a_missing_time_does_not_count)
{
    double ns[TURNS_KEPT * 2];
    struct turns turns = {.count = 2, .ns = ns};

    turns_add(&turns, (double[]){0, 1});
    ck_assert_uint_eq(turns.kept, 0);
    turns_add(&turns, (double[]){10, 12});
    ck_assert_double_eq(turns_median_ns(&turns, 1), 12);
}
END_TEST

START_TEST(one_slow_pass_moves_the_error_and_not_the_cost)
{
    const struct estimate passes[TURNS_PASSES] = {
        {49700, 500, false}, {37080, 300, false}, {37000, 400, false}};
    struct estimate cost = turns_combine(passes);

    ck_assert_double_eq(cost.value, 37080);
    ck_assert_double_eq(cost.error, 49700 - 37080 + 400);
    ck_assert(!cost.noisy);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_quickest_rounds_decide);
    tcase_add_test(tests, a_round_with_a_missing_time_does_not_count);
    tcase_add_test(tests, one_slow_pass_moves_the_error_and_not_the_cost);
}
