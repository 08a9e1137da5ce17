#include <math.h>

#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/profile/merge.h"
#include "lib/profile/profile.h"
#include "tests/unit/unit.h"

#define ADD "cpu.add.i64.latency"
#define MUL "cpu.mul.i64.latency"
#define CLOCK "cpu.clock.current"

static struct state state;
static struct report report;

static void set_up(void)
{
    merge_start(&state, GROUP_BIT(GROUP_CPU), GROUPS_PROFILE);
    report = (struct report){.progress = REPORT_DONE};
}

static void tear_down(void)
{
    draft_free(&state.draft);
    state = (struct state){0};
}

static void merge(void)
{
    struct findings findings = {0};
    struct state next = {0};

    report.measured_at++;
    merge_report(&state, &report, &next, &findings);
    findings_free(&findings);
    draft_free(&report.draft);
    draft_free(&state.draft);
    state = next;
}

static void measure_mul(double cycles, bool noisy)
{
    put(&report.draft, ADD, 1, 0.01);
    put(&report.draft, MUL, cycles, 0.03)->noisy = noisy;
    merge();
}

static const struct figure *figure_of(const char *key)
{
    const struct figure *figure = draft_figure(&state.draft, key);

    ck_assert_msg(figure, "no %s", key);
    return figure;
}

static uint64_t fingerprint(void)
{
    struct profile *profile = profile_build(&state.draft, 1, true, NULL);
    uint64_t result = profile_summary(profile).fingerprint;

    free(profile);
    return result;
}

START_TEST(figures_are_rounded_and_derived)
{
    put(&report.draft, "cpu.mul.i64.rthroughput", 0.3345, 0.001);
    put(&report.draft, "cpu.div.f32.latency", 10.517, 0.1);
    measure_mul(2.98, false);
    ck_assert_double_eq(figure_of(MUL)->value, 3);
    ck_assert_double_eq_tol(figure_of(MUL)->error, 0.05, 0.0011); /* rounding included */
    ck_assert_str_eq(figure_of(MUL)->unit, "cycles");
    ck_assert_double_eq(figure_of("cpu.mul.i64.rthroughput")->value, 0.333);
    ck_assert_double_eq(figure_of("cpu.div.f32.latency")->value, 10.5);
    ck_assert_double_eq(figure_of("cpu.mul.i64.ratio")->value, 300);
    ck_assert_double_eq(figure_of("cpu.add.i64.ratio")->value, 100);
    ck_assert_double_eq(figure_of("cpu.mul.i64.chains")->value, 9);
    ck_assert_int_eq(figure_of("cpu.mul.i64.ratio")->origin, ORIGIN_DERIVED);
}
END_TEST

START_TEST(the_theoretical_peak_follows_from_units_clock_and_cores)
{
    put(&report.draft, "cpu.fma.f32.rthroughput", 0.5, 0);
    put(&report.draft, "cpu.fma.f32x8.rthroughput", 0.5, 0);
    put(&report.draft, "cpu.fma.f32x16.rthroughput", 1, 0);
    put(&report.draft, "cpu.mul.f32x16.rthroughput", 0.5, 0); /* no FMA runs at this rate */
    put(&report.draft, "cpu.mul.f64x2.rthroughput", 1, 0);
    put(&report.draft, "cpu.dot.i8x32.rthroughput", 0.62, 0.2)->noisy = true;
    put(&report.draft, "cpu.mul.f32.rthroughput", 0.5, 0);
    put(&report.draft, "cpu.mul_denormal.f32.rthroughput", 150.5, 0);
    put(&report.draft, "cpu.cores.usable", 4, 0);
    put(&report.draft, CLOCK, 2.5, 0);
    merge();
    ck_assert_double_eq(figure_of("cpu.simd.f32.peak_theoretical")->value, 4 * 2.5 * 32);
    ck_assert_double_eq(figure_of("cpu.simd.f64.per_cycle")->value, 4);
    ck_assert_double_eq(figure_of("cpu.simd.i8.per_cycle")->value, 128);
    ck_assert_str_eq(figure_of("cpu.simd.i8.peak_theoretical")->unit, "GOPS");
    ck_assert(!figure_of("cpu.simd.f32.peak_theoretical")->stable);
    assert_near(figure_of("cpu.denormal.f32.penalty")->value, 150, 0.01);
}
END_TEST

START_TEST(a_clean_value_changes_after_three_clean_runs_in_a_row)
{
    const double readings[] = {4, 4, 3, 4, 4};

    measure_mul(3, false);
    uint64_t first = fingerprint();
    for (size_t i = 0; i < COUNT(readings); i++) {
        measure_mul(readings[i], false);
        measure_mul(9, true);
        ck_assert_uint_eq(fingerprint(), first);
    }
    measure_mul(4, false);
    ck_assert_uint_ne(fingerprint(), first);
    ck_assert_double_eq(figure_of("cpu.mul.i64.ratio")->value, 400);
}
END_TEST

START_TEST(noise_and_live_figures_leave_the_fingerprint)
{
    uint64_t random = (uint64_t)_i;

    measure_mul(3, false);
    uint64_t first = fingerprint();
    for (int run = 0; run < 100; run++) {
        put(&report.draft, CLOCK, 1 + 3 * random_unit(&random), 0.01);
        measure_mul(2.86 + 0.28 * random_unit(&random), false);
        ck_assert_uint_eq(fingerprint(), first);
        ck_assert_double_eq(figure_of(MUL)->measured_at, report.measured_at);
    }
}
END_TEST

START_TEST(a_noisy_value_yields_to_the_first_clean_one)
{
    ck_assert(!state_is_settled(&state));
    measure_mul(3.3, true);
    ck_assert(figure_of("cpu.mul.i64.ratio")->noisy);
    ck_assert(!state_is_settled(&state));
    measure_mul(3, false);
    ck_assert_double_eq(figure_of(MUL)->value, 3);
    ck_assert(state_is_settled(&state));
}
END_TEST

START_TEST(a_value_from_an_earlier_method_yields_once_to_the_first_clean_one)
{
    measure_mul(3.1, false);
    merge_outdate(&state);
    measure_mul(3.05, true);
    ck_assert_double_eq(figure_of(MUL)->value, 3.1);
    ck_assert(state_is_settled(&state));
    measure_mul(3, false);
    measure_mul(3.1, false);
    ck_assert_double_eq(figure_of(MUL)->value, 3);
}
END_TEST

static const struct {
    double value;
    const char *reason;
} untrustworthy[] = {
    {NAN, "not a finite"}, {INFINITY, "not a finite"},         {-3, "out of range"},
    {1e9, "out of range"}, {0.5, "multiply cheaper than add"},
};

START_TEST(a_rejected_figure_leaves_the_last_good_one)
{
    measure_mul(3, true);
    measure_mul(untrustworthy[_i].value, false);
    ck_assert_double_eq(figure_of(MUL)->value, 3);
    ck_assert_double_eq(figure_of(MUL)->measured_at, 1);
    ck_assert_int_eq(draft_gap_for(&state.draft, MUL)->code, GAP_REJECTED);
    assert_contains(draft_gap_for(&state.draft, MUL)->message, untrustworthy[_i].reason);
    measure_mul(3, false);
    ck_assert_ptr_null(draft_gap_for(&state.draft, MUL));
}
END_TEST

START_TEST(rules_apply_only_beyond_the_error)
{
    put(&report.draft, "cpu.add.i64.rthroughput", 1.5, 0.01);
    put(&report.draft, "cpu.mul.i64.rthroughput", 1.0, 0.01);
    measure_mul(0.97, false);
    ck_assert_double_eq(figure_of(MUL)->value, 0.97);
    ck_assert_double_eq(figure_of("cpu.mul.i64.rthroughput")->value, 1);
    assert_contains(draft_gap_for(&state.draft, "cpu.add.i64.rthroughput")->message,
                    "throughput worse");
}
END_TEST

START_TEST(a_retry_is_checked_against_what_is_known_and_made_again)
{
    measure_mul(3, false);
    report.scope = SCOPE_NOISY;
    put(&report.draft, "cpu.mul.i64.rthroughput", 9, 0.01);
    merge();
    ck_assert_ptr_null(draft_figure(&state.draft, "cpu.mul.i64.rthroughput"));
    ck_assert_uint_eq(state_noisy_groups(&state), GROUP_BIT(GROUP_CPU));
}
END_TEST

START_TEST(a_failed_group_keeps_its_records)
{
    measure_mul(3, false);
    report.progress = REPORT_FAILED;
    text_copy(report.failure, sizeof report.failure, "it crashed");
    merge();
    ck_assert_double_eq(figure_of(MUL)->measured_at, 1);
    ck_assert_str_eq(draft_gap_for(&state.draft, CLOCK)->message, "it crashed");
    ck_assert_uint_eq(state_unfinished_groups(&state), GROUP_BIT(GROUP_CPU));
    ck_assert(state_is_settled(&state));
}
END_TEST

START_TEST(a_reboot_keeps_only_stable_figures)
{
    put(&report.draft, CLOCK, 3, 0.01);
    measure_mul(3, false);
    uint64_t before = fingerprint();
    merge_start(&state, GROUP_BIT(GROUP_CPU), GROUPS_PROFILE);
    ck_assert_ptr_null(draft_figure(&state.draft, CLOCK));
    ck_assert_int_eq(draft_gap_for(&state.draft, CLOCK)->code, GAP_PENDING);
    ck_assert_uint_eq(fingerprint(), before);
    ck_assert(state_is_settled(&state));
}
END_TEST

START_TEST(a_group_can_be_turned_off_and_on)
{
    measure_mul(3, false);
    merge_start(&state, GROUP_BIT(GROUP_GPU), 0);
    ck_assert_uint_eq(state.draft.figures.count, 0);
    ck_assert_int_eq(draft_gap_for(&state.draft, MUL)->code, GAP_DISABLED);
    ck_assert_uint_eq(state_unfinished_groups(&state), GROUP_BIT(GROUP_GPU));
}
END_TEST

static void report_gpu(const char *bus, enum gap_code code)
{
    struct note note = {.key = "gpu.bus"};

    report.group = GROUP_GPU;
    if (bus && text_copy(note.text, sizeof note.text, bus)) {
        draft_put_note(&report.draft, &note);
        draft_put_note(&report.draft, &(struct note){.key = "gpu.kind", .text = "discrete"});
    }
    if (code)
        draft_put_gap(&report.draft, &(struct gap){.key = "gpu", .code = code});
    merge();
}

static const struct {
    const char *bus;
    enum gap_code code;
    bool kept;
} later_gpus[] = {
    {"a", GAP_DISABLED, true}, {"a", GAP_FAILED, true},        {NULL, GAP_FAILED, true},
    {"b", GAP_FAILED, false},  {NULL, GAP_UNSUPPORTED, false}, {"b", 0, false},
};

START_TEST(figures_stay_with_their_own_gpu)
{
    put(&report.draft, "gpu.f32.peak", 1000, 1);
    draft_put_note(&report.draft, &(struct note){.key = "gpu.name", .text = "first"});
    report_gpu("a", 0);
    report_gpu(later_gpus[_i].bus, later_gpus[_i].code);
    merge_start(&state, GROUP_BIT(GROUP_GPU), 0);
    ck_assert_int_eq(!!draft_figure(&state.draft, "gpu.f32.peak"), later_gpus[_i].kept);
    ck_assert_int_eq(!!draft_note(&state.draft, "gpu.name"), later_gpus[_i].kept);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, figures_are_rounded_and_derived);
    tcase_add_test(tests, the_theoretical_peak_follows_from_units_clock_and_cores);
    tcase_add_test(tests, a_clean_value_changes_after_three_clean_runs_in_a_row);
    tcase_add_loop_test(tests, noise_and_live_figures_leave_the_fingerprint, 0, 5);
    tcase_add_test(tests, a_noisy_value_yields_to_the_first_clean_one);
    tcase_add_loop_test(tests, a_rejected_figure_leaves_the_last_good_one, 0, COUNT(untrustworthy));
    tcase_add_test(tests, a_value_from_an_earlier_method_yields_once_to_the_first_clean_one);
    tcase_add_test(tests, rules_apply_only_beyond_the_error);
    tcase_add_test(tests, a_retry_is_checked_against_what_is_known_and_made_again);
    tcase_add_test(tests, a_failed_group_keeps_its_records);
    tcase_add_loop_test(tests, figures_stay_with_their_own_gpu, 0, COUNT(later_gpus));
    tcase_add_test(tests, a_reboot_keeps_only_stable_figures);
    tcase_add_test(tests, a_group_can_be_turned_off_and_on);
}
