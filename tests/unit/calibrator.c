/* Which no-ops the sampler uses, and whose baseline, on simulated cores. */
#include "tests/unit/simulator.h"
#include "tests/unit/unit.h"

enum { SEEDS = 8 };

static const struct simulated ADDS = {.cycles = 0.25, .throughput = true};

static struct sampler sampler;

static struct estimate measure(struct subject subject, double max_wait_ns)
{
    struct estimate cycles;

    sampler_run(&sampler, &subject, 1, max_wait_ns);
    ck_assert_int_eq(sampler_cost(&sampler, &subject, &cycles), TIMING_DONE);
    readings_free(&subject.readings);
    return cycles;
}

static const struct core two_nops[] = {
    {.width = 6.7, .other_width = 8},
    {.width = 6.7, .other_width = 8, .busy_share = 0.9, .idle_stretch_ns = 8e6},
    {.width = 6, .other_width = 5, .busy_share = 0.9, .idle_stretch_ns = 8e6},
    {.width = 6, .other_width = 6, .busy_share = 0.9, .clock_step_ns = 2e6},
};

START_TEST(the_faster_no_ops_give_the_issue_width)
{
    const struct core *core = &two_nops[_i / SEEDS];
    double width = fmax(core->width, core->other_width);
    struct subject subject = simulator_subject("key", &ADDS);

    simulator_reset(core, _i);
    simulator_start(&sampler);
    sampler.contention.known_nop_rate = _i % 2 ? 0.96 * width : 0;
    subject.kernel = sampler_chosen_nops(&sampler);

    struct estimate cycles = measure(subject, 30e9);
    ck_assert(!cycles.noisy);
    assert_near(1 / cycles.value, width, 0.001);
    ck_assert_int_eq(sampler.nops_swapped, core->other_width > core->width);
}
END_TEST

static void start_timer(const struct core *core, double narrowest, int seed)
{
    simulator_reset(core, seed);
    simulator_start(&sampler);
    sampler.roams = sampler.bulk = true;
    sampler.waiting_share = 0.5;
    sampler.contention.known_nop_rate = 0.96 * narrowest;
}

static struct estimate time_exactly(const struct simulated *kernel)
{
    struct subject subject = simulator_subject("key", kernel);

    subject.readings.precision = PRECISION_EXACT;
    return measure(subject, 1e9);
}

START_TEST(a_timer_settles_on_each_kind_of_core_that_it_is_moved_to)
{
    static const double widths[] = {8, 5, 8, 6, 5};

    start_timer(&(struct core){.width = 8, .busy_share = _i % 2 * 0.05}, 5, _i);
    for (size_t i = 0; i < COUNT(widths); i++) {
        struct simulated kernel = {.cycles = 2 / widths[i], .throughput = true};

        simulator_migrate(widths[i]);
        struct estimate cycles = time_exactly(&kernel);
        ck_assert_msg(!cycles.noisy, "noisy after move %zu", i);
        assert_near(cycles.value, kernel.cycles, 0.02);
    }
}
END_TEST

START_TEST(a_timer_takes_no_core_for_narrower_than_the_profile_knows)
{
    start_timer(&(struct core){.width = 8}, _i % 2 ? 8 : 0, _i);
    ck_assert(!time_exactly(&ADDS).noisy);
    simulator_migrate(4); /* as a steady sibling would make it seem */
    ck_assert(time_exactly(&ADDS).noisy);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_faster_no_ops_give_the_issue_width, 0, SEEDS * COUNT(two_nops));
    tcase_add_loop_test(tests, a_timer_settles_on_each_kind_of_core_that_it_is_moved_to, 0, SEEDS);
    tcase_add_loop_test(tests, a_timer_takes_no_core_for_narrower_than_the_profile_knows, 0, 2);
}
