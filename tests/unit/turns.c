#include "lib/timing/turns.h"

#include "tests/unit/unit.h"

START_TEST(the_quickest_turn_that_could_be_timed_counts)
{
    const double turns_ns[] = {0, 20, -1, 10, 500, 0, 18};
    double least_ns = 0;

    for (size_t i = 0; i < COUNT(turns_ns); i++)
        least_ns = turns_quicker(least_ns, turns_ns[i]);
    ck_assert_double_eq(least_ns, 10);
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
    tcase_add_test(tests, the_quickest_turn_that_could_be_timed_counts);
    tcase_add_test(tests, one_slow_pass_moves_the_error_and_not_the_cost);
}
