/* Live rates that are too low: how a run waits them out, and what merge makes of the rest. */
#include "lib/profile/merge.h"
#include "lib/timing/shared.h"
#include "tests/unit/simulator.h"
#include "tests/unit/unit.h"

#define ALL "cpu.simd.f32.peak_all"

static struct state state;
static struct report report;

static void set_up(void)
{
    merge_start(&state, GROUPS_PROFILE, GROUPS_PROFILE);
    report = (struct report){.progress = REPORT_DONE};
}

static void tear_down(void)
{
    draft_free(&state.draft);
    state = (struct state){0};
}

static const struct figure *merge(const char *key, double value)
{
    struct findings findings = {0};
    struct state next = {0};

    put(&report.draft, key, value, 0.02 * value);
    merge_report(&state, &report, &next, &findings);
    findings_free(&findings);
    draft_free(&report.draft);
    draft_free(&state.draft);
    state = next;
    ck_assert_ptr_nonnull(draft_figure(&state.draft, key));
    return draft_figure(&state.draft, key);
}

/* On two cores that each do 32 operations a cycle. */
static const struct figure *run_cpu(double ghz, double one, double all)
{
    put(&report.draft, "cpu.fma.f32x8.rthroughput", 0.5, 0);
    put(&report.draft, "cpu.cores.usable", 2, 0);
    put(&report.draft, "cpu.clock.current", ghz, 0);
    put(&report.draft, "cpu.simd.f32.peak", one, 1);
    return merge(ALL, all);
}

START_TEST(a_core_shared_for_a_moment_is_marked_and_measured_again)
{
    const struct figure *all = run_cpu(3, 96, 100);

    ck_assert(all->noisy);
    ck_assert_double_ge(all->value + all->error, 192);
    ck_assert_uint_eq(state_disturbed_groups(&state), GROUP_BIT(GROUP_CPU));
    ck_assert(!run_cpu(3, 96, 185)->noisy);
    ck_assert_uint_eq(state_disturbed_groups(&state), 0);
}
END_TEST

START_TEST(a_core_shared_for_good_is_clean_from_the_third_run)
{
    for (int run = 1; run <= 5; run++)
        ck_assert_int_eq(run_cpu(3, 96, 100)->noisy, run < 3);
    ck_assert(run_cpu(3, 96, 60)->noisy);
    ck_assert(!run_cpu(3, 96, 190)->noisy);
    ck_assert(run_cpu(3, 96, 100)->noisy);
}
END_TEST

START_TEST(peaks_that_agree_are_still_held_to_the_units_and_the_clock)
{
    ck_assert(run_cpu(3, 60, 120)->noisy);
    ck_assert(draft_figure(&state.draft, "cpu.simd.f32.peak")->noisy);
}
END_TEST

START_TEST(a_lower_clock_explains_a_lower_peak)
{
    run_cpu(3, 96, 192);
    ck_assert(!run_cpu(1.5, 48, 96)->noisy);
    ck_assert_uint_eq(state_disturbed_groups(&state), 0);
}
END_TEST

static const struct {
    enum group group;
    const char *key;
} stored[] = {{GROUP_MATRIX, "cpu.intel_amx.bf16_f32.peak"},
              {GROUP_MEMORY, "mem.read.bandwidth_all"},
              {GROUP_GPU, "gpu.f32.peak"}};

START_TEST(a_rate_far_below_the_stored_one_must_last)
{
    report.group = stored[_i].group;
    ck_assert(!merge(stored[_i].key, 2000)->noisy);
    ck_assert(!merge(stored[_i].key, 1900)->noisy);
    for (int run = 1; run <= 4; run++) {
        report.progress = REPORT_EARLY; /* which is no run of its own */
        merge(stored[_i].key, 1000);
        report.progress = REPORT_DONE;
        ck_assert_int_eq(merge(stored[_i].key, 1000)->noisy, run < 3);
        ck_assert_uint_eq(state_disturbed_groups(&state), run < 3 ? GROUP_BIT(report.group) : 0);
    }
}
END_TEST

static const struct accounts *used;

static struct estimate half_until(void *until_ns)
{
    return (struct estimate){.value = used->now_ns < *(double *)until_ns ? 100 : 200};
}

START_TEST(a_run_sleeps_through_a_low_spell_for_as_long_as_it_may)
{
    static struct sampler sampler;
    double until_ns = _i ? INFINITY : 300e6;
    double left_ms = 1000;

    used = simulator_reset(&(struct core){.width = 4}, 0);
    simulator_start(&sampler);

    struct estimate rate =
        shared_await_rate(&sampler, half_until, &until_ns, half_until(&until_ns), 210, &left_ms);
    ck_assert_double_eq(rate.value, _i ? 100 : 200);
    ck_assert_double_eq_tol(left_ms, _i ? 0 : 680, 25);
    ck_assert_double_lt(used->cpu_ns, 0.02 * used->now_ns);
}
END_TEST

START_TEST(a_dense_kernel_is_timed_once_the_activity_limit_has_lifted)
{
    static const struct simulated hungry = {.cycles = 0.5, .demand = 1, .throughput = true};
    static struct sampler sampler;
    struct shared_subject subject = {.kernel = simulator_subject("", &hungry).kernel,
                                     .sample_ns = 100e3,
                                     .budget_ns = 1e6,
                                     .dense = _i};
    struct estimate step_ns;

    simulator_reset(&(struct core){.width = 6, .least_budget = 0.5}, 0);
    simulator_start(&sampler);
    ck_assert_int_eq(shared_time(&sampler, &subject, &step_ns), TIMING_DONE);
    ck_assert_int_eq(step_ns.value < 1.05 * 0.5 / 2.9, subject.dense);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_core_shared_for_a_moment_is_marked_and_measured_again);
    tcase_add_test(tests, a_core_shared_for_good_is_clean_from_the_third_run);
    tcase_add_test(tests, peaks_that_agree_are_still_held_to_the_units_and_the_clock);
    tcase_add_test(tests, a_lower_clock_explains_a_lower_peak);
    tcase_add_loop_test(tests, a_rate_far_below_the_stored_one_must_last, 0, COUNT(stored));
    tcase_add_loop_test(tests, a_run_sleeps_through_a_low_spell_for_as_long_as_it_may, 0, 2);
    tcase_add_loop_test(tests, a_dense_kernel_is_timed_once_the_activity_limit_has_lifted, 0, 2);
}
