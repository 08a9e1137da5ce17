#include "lib/timing/tick.h"
#include "tests/unit/unit.h"

START_TEST(intervals_are_never_negative)
{
    ck_assert_uint_eq(tick_interval(100, 250), 150);
    ck_assert_uint_eq(tick_interval(250, 100), 0);
    ck_assert_uint_eq(tick_interval(UINT64_MAX - 4, 5), 10);
}
END_TEST

START_TEST(conversion_does_not_overflow)
{
    struct tick tick = {.frequency_hz = 3000000000};
    uint64_t fifty_years_s = UINT64_C(50) * 365 * 86400;

    assert_near(tick_to_ns(&tick, fifty_years_s * tick.frequency_hz), (double)fifty_years_s * 1e9,
                1e-12);
}
END_TEST

/* A fine counter, AMD's and Apple's, each behind a read that takes longer than a step. */
static const double steps[] = {1, 24.5, 41.67};

START_TEST(the_real_step_is_found)
{
    double intervals[512];

    for (size_t i = 0; i < COUNT(intervals); i++) {
        uint64_t whole_steps = (uint64_t)((90 + 0.8 * (double)i) / steps[_i]);

        intervals[i] = (double)(uint64_t)((double)whole_steps * steps[_i] + (i % 2 ? 0.9 : 0));
    }
    intervals[100] = 1e6; /* an interrupt */
    ck_assert_double_eq_tol(tick_step(intervals, COUNT(intervals)), steps[_i], 1.01);
}
END_TEST

static uint64_t read_stuck(void)
{
    return 7;
}

START_TEST(without_a_working_counter_the_system_clock_serves)
{
    struct counter stuck = {"stuck", read_stuck};
    struct tick tick;

    tick_init(&tick, _i ? &stuck : NULL);
    ck_assert_str_eq(tick.counter.name, "monotonic");
    ck_assert_uint_eq(tick.frequency_hz, 1000000000);
    ck_assert_double_ge(tick.resolution_ns, 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, intervals_are_never_negative);
    tcase_add_test(tests, conversion_does_not_overflow);
    tcase_add_loop_test(tests, the_real_step_is_found, 0, COUNT(steps));
    tcase_add_loop_test(tests, without_a_working_counter_the_system_clock_serves, 0, 2);
}
