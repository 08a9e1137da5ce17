#include "lib/timing/cycles.h"

#include "lib/probes/cpu/instructions.h"
#include "tests/unit/unit.h"

static void expect_kept(double cycles)
{
    double slack = fmin(0.015 * cycles, 0.15);

    ck_assert_double_eq_tol(cycles_round(cycles - slack, PRECISION_FINE), cycles, 1e-9);
    ck_assert_double_eq_tol(cycles_round(cycles + slack, PRECISION_FINE), cycles, 1e-9);
}

START_TEST(the_costs_of_real_pipelines_are_kept_and_have_room)
{
    for (int units = 1; units <= 8; units++)
        expect_kept(1.0 / units);
    expect_kept(1.0 / 10);
    expect_kept(1.0 / 12);
    for (int stages = 1; stages <= 32; stages++)
        expect_kept(stages);
    for (int stages = 4; stages < 16; stages++)
        expect_kept(stages + 0.5);
    for (int stages = 33; stages < 200; stages++)
        ck_assert_double_eq(cycles_round(stages - 0.25, PRECISION_FINE),
                            cycles_round(stages + 0.25, PRECISION_FINE));
    expect_kept(1.5);
    expect_kept(2.5);
}
END_TEST

START_TEST(near_readings_agree)
{
    ck_assert_double_eq(cycles_round(7.86, PRECISION_FINE), cycles_round(7.89, PRECISION_FINE));
    ck_assert_double_eq(cycles_round(1 / 7.81, PRECISION_FINE), 1.0 / 8);
    ck_assert_double_eq(cycles_round(1.55, PRECISION_COARSE), cycles_round(1.9, PRECISION_COARSE));
}
END_TEST

START_TEST(rounding_never_falls_and_moves_a_cost_little)
{
    static const double most_lost[] = {[PRECISION_FINE] = 0.1, [PRECISION_COARSE] = 0.23};
    static const double most_gained[] = {[PRECISION_FINE] = 0.05, [PRECISION_COARSE] = 0.1};
    double last = 0;

    for (int i = 0; i < 12000; i++) {
        double cycles = 0.02 * pow(1.001, i);
        double rounded = cycles_round(cycles, _i);

        if (rounded < last || rounded != cycles_round(rounded, _i) ||
            rounded < cycles * (1 - most_lost[_i]) || rounded > cycles * (1 + most_gained[_i]))
            ck_abort_msg("%g becomes %g", cycles, rounded);
        last = rounded;
    }
}
END_TEST

START_TEST(a_kernel_with_too_few_chains_is_noticed)
{
    ck_assert(instructions_are_latency_bound(0.535, 6, 12));
    ck_assert(instructions_are_latency_bound(0.4, 4, 10));
    ck_assert(!instructions_are_latency_bound(0.5, 4, 12));
    ck_assert(!instructions_are_latency_bound(6, 20, 10));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_costs_of_real_pipelines_are_kept_and_have_room);
    tcase_add_test(tests, near_readings_agree);
    tcase_add_loop_test(tests, rounding_never_falls_and_moves_a_cost_little, 0, 2);
    tcase_add_test(tests, a_kernel_with_too_few_chains_is_noticed);
}
