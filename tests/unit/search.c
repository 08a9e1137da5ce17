#include "lib/probes/matrix/search.h"
#include "tests/unit/unit.h"

START_TEST(thread_counts_grow_geometrically_and_end_at_the_most)
{
    const size_t expected[] = {2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 56, 0};
    size_t threads = 1;

    for (size_t i = 0; i < COUNT(expected); i++) {
        threads = search_next_threads(threads, 56);
        ck_assert_uint_eq(threads, expected[i]);
    }
}
END_TEST

/* Two clusters that each share a unit, with a dip at three threads. */
START_TEST(the_knee_is_the_first_rate_as_good_as_the_best)
{
    const struct estimate rates[] = {
        {.value = 1475}, {.value = 3000}, {.value = 2430}, {.value = 3119}, {.value = 2900}};

    ck_assert_uint_eq(search_best(rates, COUNT(rates)), 3);
    ck_assert_uint_eq(search_knee(rates, COUNT(rates)), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, thread_counts_grow_geometrically_and_end_at_the_most);
    tcase_add_test(tests, the_knee_is_the_first_rate_as_good_as_the_best);
}
