/* The sampler on simulated cores. The loop index picks the core and the seed. */
#include "lib/base/random.h"
#include "lib/timing/shared.h"
#include "tests/unit/simulator.h"
#include "tests/unit/unit.h"

enum { SEEDS = 8 };

static const double MAX_WAIT_NS = 30e9;

static const struct core BUSY_HOST = {.width = 6, .busy_share = 0.9, .stalled_share = 0.1};

static const struct core cores[] = {
    {.width = 3, .no_sibling = true, .counter_step_ns = 40},
    {.width = 4, .busy_share = 0.97, .stalled_share = 0.02},
    {.width = 5, .busy_share = 0.5, .clock_step_ns = 300e3},
    {.width = 6, .busy_share = 0.86, .idle_stretch_ns = 8e6, .counter_step_ns = 10},
    {.width = 7, .busy_share = 1, .second_core_idle = true},
    {.width = 8, .busy_share = 0.9, .stalled_share = 0.3},
    {.width = 8, .no_sibling = true, .counter_step_ns = 1e3 / 24, .clock_step_ns = 2e6},
    {.width = 9, .busy_share = 0.8, .steady_until_ns = 250e6},
    {.width = 10, .counter_step_ns = 1e3 / 24}, /* no sibling, and nobody says so */
    {.width = 10, .busy_share = 0.7, .waking_ns = 20e3},
    {.width = 6, .busy_share = 0.3, .waking_ns = 300e3, .idle_stretch_ns = 5e6},
    {.width = 4, .stray_share = 0.6},
    {.width = 5, .busy_share = 0.8, .throttled_share = 0.1, .nop_scatter = 0.035},
};

static const struct {
    struct simulated kernel;
    double published;
} kernels[] = {
    {{.cycles = 3}, 3},
    {{.cycles = 14.5}, 14.5},
    {{.cycles = 7.87}, 8},
    {{.cycles = 1.0 / 3, .throughput = true}, 1.0 / 3},
    {{.cycles = 0.19, .throughput = true}, 0.1875},
    {{.cycles = 0.38, .throughput = true}, 0.375},
    {{.cycles = 0.5, .throughput = true, .wide = true}, 0.5},
};

static const struct simulated ADDS = {.cycles = 0.25, .throughput = true};

static struct sampler sampler;

static struct estimate take_cost(struct subject *subject)
{
    struct estimate cycles;

    ck_assert_int_eq(sampler_cost(&sampler, subject, &cycles), TIMING_DONE);
    readings_free(&subject->readings);
    return cycles;
}

static struct estimate measure(const struct simulated *kernel, double max_wait_ns)
{
    struct subject subject = simulator_subject("key", kernel);

    simulator_start(&sampler);
    sampler_run(&sampler, &subject, 1, max_wait_ns);
    return take_cost(&subject);
}

START_TEST(every_core_settles_at_the_same_true_costs)
{
    struct subject subjects[COUNT(kernels)];
    unsigned vague = 0;

    for (size_t i = 0; i < COUNT(kernels); i++)
        subjects[i] = simulator_subject("key", &kernels[i].kernel);
    simulator_reset(&cores[_i / SEEDS], _i);
    simulator_start(&sampler);
    sampler_spin(&sampler, 24e6);
    sampler_run(&sampler, subjects, COUNT(subjects), MAX_WAIT_NS);
    for (size_t i = 0; i < COUNT(kernels); i++) {
        struct estimate cycles = take_cost(&subjects[i]);

        ck_assert_msg(!cycles.noisy, "kernel %zu is noisy", i);
        ck_assert_double_eq(cycles.value, kernels[i].published);
        ck_assert_double_eq_tol(cycles.value, kernels[i].kernel.cycles, cycles.error);
        vague += !kernels[i].kernel.wide && cycles.error > 0.05 * cycles.value;
    }
    ck_assert_uint_le(vague, 1); /* two interrupts of one length can pass for a second speed */
}
END_TEST

START_TEST(a_sibling_that_never_rests_leaves_it_noisy_and_costs_little)
{
    const struct accounts *used =
        simulator_reset(&(struct core){.width = 3 + _i, .busy_share = 1}, _i);
    struct estimate cycles = measure(&ADDS, MAX_WAIT_NS);

    ck_assert(cycles.noisy);
    ck_assert_double_eq_tol(cycles.value, ADDS.cycles, cycles.error);
    ck_assert_double_ge(used->now_ns, MAX_WAIT_NS);
    ck_assert_double_lt(used->cpu_ns, 0.02 * used->now_ns);

    cycles = measure(&kernels[0].kernel, 0);
    ck_assert(cycles.noisy);
    ck_assert_double_eq_tol(cycles.value, 3, cycles.error);
}
END_TEST

START_TEST(a_steady_sibling_does_not_pass_for_a_core_known_to_be_wider)
{
    struct subject subject = simulator_subject("key", &ADDS);

    simulator_reset(&(struct core){.width = 8, .steady_until_ns = INFINITY}, _i);
    simulator_start(&sampler);
    sampler.contention.known_nop_rate = 7.7;
    sampler_run(&sampler, &subject, 1, 5e9);
    ck_assert(take_cost(&subject).noisy);
}
END_TEST

START_TEST(a_core_with_no_sibling_does_not_wait_for_one)
{
    const struct accounts *used =
        simulator_reset(&(struct core){.width = 5, .no_sibling = true, .nop_scatter = 0.5}, _i);

    ck_assert(!measure(&ADDS, MAX_WAIT_NS).noisy);
    ck_assert_double_lt(used->now_ns, 200e6);
}
END_TEST

static const struct simulated two_speeds[] = {
    {.cycles = 15, .slower_cycles = 16, .slower_share = 0.45},
    {.cycles = 0.37, .slower_cycles = 0.41, .slower_share = 0.55, .throughput = true},
};

START_TEST(several_speeds_settle_at_one_value_whose_error_covers_them)
{
    const struct simulated *kernel = &two_speeds[_i % 2];

    simulator_reset(&BUSY_HOST, _i);
    struct estimate cycles = measure(kernel, MAX_WAIT_NS);
    ck_assert(!cycles.noisy);
    ck_assert_double_eq(cycles.value, _i % 2 ? 0.375 : 15);
    ck_assert_double_eq_tol(cycles.value, kernel->slower_cycles, cycles.error);
}
END_TEST

/* The round trip between f64x4 and f32x4: its throughput on Zen 5, and its latency on Zen 3. */
START_TEST(a_sequence_with_two_rhythms_gets_the_same_value_in_every_start)
{
    static const struct simulated sequences[] = {
        {.cycles = 1.8, .slower_cycles = 2.01, .slower_share = 0.6, .throughput = true},
        {.cycles = 10.6, .slower_cycles = 11, .slower_share = 0.6}};
    const struct simulated *sequence = &sequences[_i];

    for (int seed = 0; seed < 200; seed++) {
        struct subject subject = simulator_subject("key", sequence);

        subject.readings.is_sequence = true;
        subject.readings.precision = sequence->throughput ? PRECISION_COARSE : PRECISION_FINE;
        simulator_reset(&(struct core){.width = 8}, seed);
        simulator_start(&sampler);
        sampler_run(&sampler, &subject, 1, MAX_WAIT_NS);
        ck_assert_double_eq(take_cost(&subject).value, sequence->throughput ? 1.5 : 10.5);
    }
}
END_TEST

/* Returns how many processes it took, each too short to settle the kernel alone. */
static unsigned count_runs(bool resuming, unsigned most)
{
    char *saved = strdup("");
    unsigned runs = 0;

    for (bool noisy = true; noisy && runs < most; runs++) {
        struct subject subjects[] = {simulator_subject("a, b", &kernels[5].kernel),
                                     simulator_subject("c", &kernels[4].kernel)};
        size_t size;

        simulator_start(&sampler);
        sampler_resume(&sampler, subjects, COUNT(subjects), resuming ? saved : "");
        free(saved);
        sampler_run(&sampler, subjects, COUNT(subjects), 150e6);

        FILE *out = open_memstream(&saved, &size);
        sampler_save(&sampler, subjects, COUNT(subjects), out);
        fclose(out);
        take_cost(&subjects[1]);

        struct estimate cycles = take_cost(&subjects[0]);
        noisy = cycles.noisy;
        ck_assert(noisy || cycles.value == kernels[5].published);
    }
    free(saved);
    return runs;
}

START_TEST(readings_carry_over_to_the_next_process)
{
    simulator_reset(&(struct core){.width = 4, .busy_share = 0.5}, _i);
    ck_assert_uint_eq(count_runs(false, 20), 20);
    ck_assert_uint_lt(count_runs(true, 20), 10);
}
END_TEST

START_TEST(readings_of_another_kind_of_core_are_not_resumed)
{
    struct subject subject = simulator_subject("cpu.add", &ADDS);

    simulator_reset(&BUSY_HOST, 1);
    simulator_start(&sampler);
    sampler_resume(&sampler, &subject, 1,
                   "1,0,cpu:1.add,1,1,1,1,1,1,1\n2,0,cpu.add,1,1,1,1,1,1,1\n");
    ck_assert_uint_eq(sampler.contention.count, 1);
    ck_assert_uint_eq(subject.readings.count, 1);
    readings_free(&subject.readings);
}
END_TEST

START_TEST(thirty_thousand_kernels_take_a_few_readings_each)
{
    enum { MANY = 30000 };
    struct subject *subjects = calloc(MANY, sizeof *subjects);
    const struct accounts *used = simulator_reset(&cores[3], 1);
    size_t visits = 0;

    for (size_t i = 0; i < MANY; i++)
        subjects[i] = simulator_subject("key", i % 2 ? &ADDS : &kernels[0].kernel);
    simulator_start(&sampler);
    sampler_run(&sampler, subjects, MANY, 600e9);
    for (size_t i = 0; i < MANY; i++) {
        struct estimate cycles = {0};

        visits += subjects[i].visits;
        if (sampler_cost(&sampler, &subjects[i], &cycles) != TIMING_DONE || cycles.noisy ||
            cycles.value != (i % 2 ? 0.25 : 3))
            ck_abort_msg("kernel %zu reads %g", i, cycles.value);
        readings_free(&subjects[i].readings);
    }
    ck_assert_uint_lt(visits, 12 * MANY);
    ck_assert_double_lt(used->cpu_ns, 8e9);
    free(subjects);
}
END_TEST

START_TEST(in_bulk_a_busy_host_settles_them_from_fewer_readings)
{
    enum { MANY = 8000 };
    struct subject *subjects = calloc(MANY, sizeof *subjects);
    const struct accounts *used = simulator_reset(&BUSY_HOST, _i);
    size_t wrong = 0;

    for (size_t i = 0; i < MANY; i++) {
        subjects[i] = simulator_subject("key", &kernels[i % 6].kernel);
        subjects[i].readings.precision = PRECISION_QUICK;
    }
    simulator_start(&sampler);
    sampler.bulk = true;
    sampler_run(&sampler, subjects, MANY, MAX_WAIT_NS);
    for (size_t i = 0; i < MANY; i++) {
        struct estimate cycles = take_cost(&subjects[i]);

        wrong += cycles.noisy || fabs(cycles.value / kernels[i % 6].kernel.cycles - 1) > 0.03;
    }
    ck_assert_uint_lt(wrong, MANY / 100);
    ck_assert_double_lt(used->cpu_ns, 1e9);
    free(subjects);
}
END_TEST

static const struct core rationing[] = {
    {.width = 6, .least_budget = 0.6},
    {.width = 6, .least_budget = 0.6, .no_sibling = true},
    {.width = 6, .least_budget = 0.6, .busy_share = 0.8, .idle_stretch_ns = 8e6},
    {.width = 6, .dense_scatter = 0.3, .busy_share = 0.8}, /* no limit, but it looks like one */
};

/* At the least budget, the first two read steady and whole: 1/2 and 3/4. */
static const struct simulated hungry[] = {{.cycles = 1.0 / 3, .demand = 0.9, .throughput = true},
                                          {.cycles = 0.5, .demand = 0.9, .throughput = true},
                                          {.cycles = 1, .demand = 0.2, .throughput = true},
                                          {.cycles = 3}};

START_TEST(a_power_limit_that_spares_no_ops_does_not_reach_the_costs)
{
    enum { MANY = 2000 };
    bool bulk = _i % 2;
    size_t count = bulk ? MANY : COUNT(hungry);
    struct subject *subjects = calloc(count, sizeof *subjects);
    const struct accounts *used = simulator_reset(&rationing[_i / SEEDS], _i);
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        subjects[i] = simulator_subject("key", &hungry[i % COUNT(hungry)]);
        subjects[i].readings.precision = bulk ? PRECISION_QUICK : PRECISION_FINE;
    }
    simulator_start(&sampler);
    sampler.bulk = bulk;
    sampler_run(&sampler, subjects, count, MAX_WAIT_NS);
    for (size_t i = 0; i < count; i++) {
        struct estimate cycles = take_cost(&subjects[i]);

        wrong += cycles.noisy || fabs(cycles.value / hungry[i % COUNT(hungry)].cycles - 1) > 0.03;
    }
    ck_assert_uint_le(wrong, count / 200);
    ck_assert_double_lt(used->cpu_ns, 1e9);
    free(subjects);
}
END_TEST

START_TEST(the_dense_baseline_is_learned_however_often_it_is_lost)
{
    simulator_reset(&rationing[0], _i);
    simulator_start(&sampler);
    for (int losses = 0; losses < 20; losses++) {
        struct subject subject = simulator_subject("key", &hungry[0]);

        sampler.contention = (struct contention){0};
        sampler_run(&sampler, &subject, 1, MAX_WAIT_NS);
        assert_near(take_cost(&subject).value, hungry[0].cycles, 0.03);
    }
}
END_TEST

START_TEST(a_limit_that_priming_cannot_lift_is_waited_out_unless_it_stays)
{
    bool stays = _i % 2;
    struct subject early = simulator_subject("key", &hungry[0]);
    struct subject late = early;

    simulator_reset(&rationing[0], _i);
    simulator_start(&sampler);
    sampler.waiting_share = 0.07;
    sampler_run(&sampler, &early, 1, MAX_WAIT_NS);
    take_cost(&early);
    simulator_hold_budget(stays ? INFINITY : 800e6);
    late.readings.precision = PRECISION_QUICK;
    sampler_run(&sampler, &late, 1, MAX_WAIT_NS);

    struct estimate cycles = take_cost(&late);
    ck_assert(!cycles.noisy);
    assert_near(cycles.value, stays ? 0.5 : hungry[0].cycles, 0.03);
}
END_TEST

START_TEST(a_reading_of_several_samples_is_their_mean)
{
    static const struct simulated rhythms = {
        .cycles = 0.5, .slower_cycles = 0.6, .slower_share = 0.6, .throughput = true};
    struct subject subject = simulator_subject("key", &rhythms);

    subject.samples = 64;
    subject.readings.precision = PRECISION_QUICK;
    simulator_reset(&(struct core){.width = 6}, _i);
    simulator_start(&sampler);
    sampler_run(&sampler, &subject, 1, MAX_WAIT_NS);
    assert_near(take_cost(&subject).value, 0.56, 0.06);
}
END_TEST

START_TEST(it_stops_waiting_when_told_to)
{
    struct accounts *used = simulator_reset(&(struct core){.width = 4, .busy_share = 1}, 1);

    used->hurry_at_ns = 1e9;
    ck_assert(measure(&ADDS, MAX_WAIT_NS).noisy);
    ck_assert_double_lt(used->now_ns, 1.2e9);
}
END_TEST

static const struct {
    struct core core;
    struct simulated kernel;
    enum timing timing;
} untimeable[] = {
    {{.width = 4, .stray_share = 1}, {.cycles = 3}, TIMING_STRAYED},
    {{.width = 4, .busy_share = 0.5}, {.flat = true}, TIMING_FLAT},
    {{.width = 4, .busy_share = 0.5}, {.cycles = 0}, TIMING_FLAT},
};

START_TEST(a_kernel_that_was_cold_when_it_was_sized_is_sized_again)
{
    static const struct simulated chase = {.cycles = 1, .cold = true};

    simulator_reset(&(struct core){.width = 8, .counter_step_ns = 40}, _i);
    ck_assert_double_eq(measure(&chase, MAX_WAIT_NS).value, 1);
}

START_TEST(what_cannot_be_timed_gives_the_reason)
{
    struct subject subject = simulator_subject("key", &untimeable[_i].kernel);
    struct shared_subject shared = {.kernel = subject.kernel, .budget_ns = 5e6};
    struct estimate cost;

    simulator_reset(&untimeable[_i].core, _i);
    simulator_start(&sampler);
    sampler_run(&sampler, &subject, 1, 2e9);
    ck_assert_int_eq(sampler_cost(&sampler, &subject, &cost), untimeable[_i].timing);
    ck_assert_int_eq(shared_time(&sampler, &shared, &cost), untimeable[_i].timing);
    readings_free(&subject.readings);
}
END_TEST

START_TEST(a_shared_resource_is_timed_on_the_right_kind_of_core)
{
    static const struct simulated kernel = {.cycles = 2.9, .throughput = true};
    struct shared_subject shared = {.kernel = simulator_subject("", &kernel).kernel,
                                    .budget_ns = 50e6};
    struct estimate ns;

    simulator_reset(&(struct core){.width = 4, .stray_share = 0.7}, _i);
    simulator_start(&sampler);
    ck_assert_int_eq(shared_time(&sampler, &shared, &ns), TIMING_DONE);
    assert_near(ns.value, 1, 0.02);
    ck_assert(!ns.noisy);
}
END_TEST

static unsigned checks;

/* The system is asked twice a visit, so this lets a few samples through and then no more. */
static bool strays_for_good(void *context, const struct kernel *kernel)
{
    (void)context;
    (void)kernel;
    ck_assert_uint_lt(++checks, 100000);
    return checks > 24;
}

START_TEST(a_thread_that_never_returns_to_its_core_ends_a_vague_timing)
{
    static const struct simulated kernel = {.cycles = 1, .slower_cycles = 3, .slower_share = 0.5};
    struct shared_subject shared = {.kernel = simulator_subject("", &kernel).kernel,
                                    .budget_ns = 1e6};
    struct estimate ns;

    simulator_reset(&(struct core){.width = 4}, _i);
    simulator_start(&sampler);
    sampler.host.strayed = strays_for_good;
    checks = 0;
    ck_assert_int_ne(shared_time(&sampler, &shared, &ns), TIMING_STRAYED);
}
END_TEST

START_TEST(the_median_interval_covers_95_percent)
{
    uint64_t random = 1;
    unsigned covered = 0;

    for (unsigned trial = 0; trial < 2000; trial++) {
        double values[15];

        for (size_t i = 0; i < COUNT(values); i++)
            values[i] = -log(1 - random_unit(&random));
        struct estimate median = estimate_median(values, COUNT(values));
        covered += fabs(median.value - log(2)) <= median.error;
    }
    ck_assert_uint_ge(covered, 1900);
    ck_assert_uint_lt(covered, 2000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_core_settles_at_the_same_true_costs, 0, SEEDS * COUNT(cores));
    tcase_add_loop_test(tests, a_sibling_that_never_rests_leaves_it_noisy_and_costs_little, 0, 8);
    tcase_add_loop_test(tests, a_steady_sibling_does_not_pass_for_a_core_known_to_be_wider, 0, 2);
    tcase_add_loop_test(tests, a_core_with_no_sibling_does_not_wait_for_one, 0, SEEDS);
    tcase_add_loop_test(tests, several_speeds_settle_at_one_value_whose_error_covers_them, 0, 20);
    tcase_add_loop_test(tests, a_sequence_with_two_rhythms_gets_the_same_value_in_every_start, 0,
                        2);
    tcase_add_loop_test(tests, readings_carry_over_to_the_next_process, 0, SEEDS);
    tcase_add_test(tests, readings_of_another_kind_of_core_are_not_resumed);
    tcase_add_test(tests, thirty_thousand_kernels_take_a_few_readings_each);
    tcase_add_loop_test(tests, in_bulk_a_busy_host_settles_them_from_fewer_readings, 0, 2);
    tcase_add_loop_test(tests, a_power_limit_that_spares_no_ops_does_not_reach_the_costs, 0,
                        SEEDS * COUNT(rationing));
    tcase_add_loop_test(tests, the_dense_baseline_is_learned_however_often_it_is_lost, 0, SEEDS);
    tcase_add_loop_test(tests, a_limit_that_priming_cannot_lift_is_waited_out_unless_it_stays, 0,
                        SEEDS);
    tcase_add_loop_test(tests, a_reading_of_several_samples_is_their_mean, 0, SEEDS);
    tcase_add_test(tests, it_stops_waiting_when_told_to);
    tcase_add_loop_test(tests, a_kernel_that_was_cold_when_it_was_sized_is_sized_again, 0, SEEDS);
    tcase_add_loop_test(tests, what_cannot_be_timed_gives_the_reason, 0, COUNT(untimeable));
    tcase_add_loop_test(tests, a_shared_resource_is_timed_on_the_right_kind_of_core, 0, SEEDS);
    tcase_add_loop_test(tests, a_thread_that_never_returns_to_its_core_ends_a_vague_timing, 0,
                        SEEDS);
    tcase_add_test(tests, the_median_interval_covers_95_percent);
}
