#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/derive.h"
#include "lib/profile/metric.h"
#include "tests/unit/unit.h"

struct setting {
    const char *key;
    double value; /* NaN takes the figure away */
};

/* clang-format off */
static const struct setting chip[] = {
    {"cpu.add.i64.latency", 1}, {"cpu.select.i64.latency", 1}, {"cpu.mispredict.penalty", 20},
    {"cpu.fma.f32x4.latency", 4}, {"cpu.fma.f32x4.rthroughput", 0.5}, {"cpu.add.f32x4.latency", 3},
    {"cpu.fma.f32x8.latency", 4}, {"cpu.fma.f32x8.rthroughput", 0.5}, {"cpu.add.f32x8.latency", 3},
    {"cpu.fma.f64x4.latency", 5}, {"cpu.fma.f64x4.rthroughput", 1}, {"cpu.add.f64x4.latency", 3},
    {"cpu.add.i32x8.latency", 1}, {"cpu.add.i32x8.rthroughput", 0.25},
    {"cpu.gather.i32x8.rthroughput", 9.5}, {"cpu.load.i32.rthroughput", 0.333}, {"cpu.shuffle.i32x4.rthroughput", 0.5},
    {"cpu.l1d.size", 32768}, {"cpu.l1d.shared_by", 1}, {"cpu.l2.size", 524288}, {"cpu.l2.shared_by", 1},
    {"cpu.l3.size", 32 << 20}, {"cpu.l3.shared_by", 8}, {"cpu.l3.usable", 2 << 20}, {"mem.nontemporal.threshold", 4 << 20},
    {"cpu.cores.usable", 8}, {"cpu.thread_wake.latency_ns", 7000}, {"cpu.simd.f32.peak", 100},
    {"mem.read.bandwidth", 10}, {"mem.read.bandwidth_all", 40},
};

static const struct {
    const char *key;
    double expected; /* NaN for absent, with a reason */
    struct setting changes[7];
} cases[] = {
    {"advice.vector.bits", 256, {{0}}},
    {"advice.vector.bits", 256, {{"cpu.fma.f32x16.rthroughput", 1}}},
    {"advice.vector.bits", 512, {{"cpu.fma.f32x16.rthroughput", 0.5}}},
    {"advice.vector.bits", 128, {{"cpu.fma.f32x8.rthroughput", 1}}},
    /* Zen 4, whose wide vectors save only issue slots; and the same units behind a far wider front end. */
#define HALF_RATE_AT_512 {"cpu.fma.f32x16.rthroughput", 1}, {"cpu.load.f32x8.rthroughput", 0.5}, {"cpu.load.f32x16.rthroughput", 1}, {"cpu.add.i32x16.rthroughput", 0.5}
    {"advice.vector.bits", 512, {HALF_RATE_AT_512, {"cpu.issue.instructions", 6}}},
    {"advice.vector.bits", 256, {HALF_RATE_AT_512, {"cpu.issue.instructions", 16}}},
    /* One wide FMA unit, but loads and integers gain. */
    {"advice.vector.bits", 512, {{"cpu.fma.f32x16.rthroughput", 1}, {"cpu.load.f32x8.rthroughput", 0.5}, {"cpu.load.f32x16.rthroughput", 0.5}, {"cpu.add.i32x16.rthroughput", 0.375}}},
    {"advice.reduction.f32.accumulators", 8, {{0}}},
    {"advice.reduction.f32.accumulators", 4, {{"cpu.fma_acc.f32x8.latency", 2}, {"cpu.fma_acc.f32x8.rthroughput", 0.5}}},
    {"advice.reduction.f32.accumulators", 16, {{"cpu.fma.f32x8.latency", 20}}},
    {"advice.reduction.f64.accumulators", 8, {{0}}},
    {"advice.reduction.i32.accumulators", 4, {{0}}},
    {"advice.reduction.f32.min_trips", 85, {{0}}},
    {"advice.reduction.f32.min_trips_scalar_tail", 533, {{0}}},
    {"advice.reduction.i32.min_trips", 0, {{"cpu.add.i32x8.rthroughput", 1}}},
    {"advice.reduction.i32.accumulators", 2, {{"cpu.add.i32x8.latency", NAN}, {"cpu.add.i32x4.latency", 1}, {"cpu.add.i32x4.rthroughput", 0.5}}},
    {"advice.gather.pays", 0, {{0}}},
    {"advice.gather.pays", 0, {{"cpu.fma.f32x4.rthroughput", NAN}, {"cpu.add.f32.rthroughput", 1}}},
    {"advice.gather.pays", NAN, {{"cpu.fma.f32x4.rthroughput", NAN}}},
    {"advice.gather.pays", 1, {{"cpu.gather.i32x8.rthroughput", 5}}},
    {"advice.gather.pays", 0, {{"cpu.gather.i32x8.rthroughput", NAN}}},
    {"advice.gather.loses", 0, {{0}}},
    {"advice.gather.loses", 1, {{"cpu.gather.i32x8.rthroughput", 50}}},
    {"advice.gather.loses", 0, {{"cpu.gather.i32x8.rthroughput", 50}, {"cpu.gather.i32x4.rthroughput", 5}}},
    {"advice.gather.loses", 0, {{"cpu.gather.i32x8.rthroughput", NAN}}},
    {"advice.select.mispredict_rate", 0.1, {{0}}},
    {"advice.select.mispredict_rate", 1, {{"cpu.mispredict.penalty", 0}}},
    {"advice.select.mispredict_rate", NAN, {{"cpu.select.i64.latency", NAN}}},
    {"advice.tile.l1d.size", 16384, {{0}}},
    {"advice.tile.l2.size", 65536, {{"cpu.l2.shared_by", 4}}},
    {"advice.tile.l3.size", 131072, {{0}}},
    {"advice.copy.nontemporal_threshold", 8 << 20, {{0}}},
    {"advice.copy.nontemporal_threshold", 16 << 20, {{"cpu.l3.usable", 24 << 20}}},
    {"advice.copy.nontemporal_threshold", 64 << 20, {{"mem.nontemporal.threshold", 64 << 20}}},
    {"advice.copy.nontemporal_threshold", NAN, {{"mem.nontemporal.threshold", NAN}}},
    {"advice.threads.min_work_ns", 16000, {{0}}},
    {"advice.threads.min_work_ns", NAN, {{"cpu.cores.usable", 1}}},
    {"advice.threads.min_flops", 1.6e6, {{0}}},
    {"advice.threads.saturate_memory", 4, {{0}}},
    {"advice.threads.saturate_memory", 8, {{"mem.read.bandwidth_all", 100}}},
    {"advice.threads.saturate_memory", NAN, {{"mem.read.bandwidth_all", NAN}}},
};
/* clang-format on */

static struct draft draft;

static void apply(const struct setting *settings, size_t count)
{
    for (const struct setting *at = settings; at < settings + count && at->key; at++) {
        struct figure *figure = put(&draft, at->key, at->value, 0);

        figure->stable = metric_find(at->key)->stable;
        if (isnan(at->value))
            DRAFT_MARK(figure);
        draft_sweep(&draft);
    }
}

static void set_up(void)
{
    apply(chip, COUNT(chip));
}

static void tear_down(void)
{
    draft_free(&draft);
}

START_TEST(each_rule_decides_as_documented)
{
    apply(cases[_i].changes, COUNT(cases[_i].changes));
    derive_all(&draft);

    const struct figure *advice = draft_figure(&draft, cases[_i].key);
    if (isnan(cases[_i].expected)) {
        ck_assert_ptr_null(advice);
        ck_assert_int_eq(draft_gap_for(&draft, cases[_i].key)->code, GAP_UNSUPPORTED);
    } else {
        ck_assert_msg(advice, "no %s", cases[_i].key);
        ck_assert_double_eq(advice->value, cases[_i].expected);
        ck_assert_int_eq(advice->origin, ORIGIN_DERIVED);
    }
}
END_TEST

START_TEST(stable_advice_ignores_live_figures)
{
    struct draft before = {0};
    size_t stable = 0;

    derive_all(&draft);
    draft_add_all(&before, &draft);
    FIGURES_EACH(figure, &draft)
        figure->value *= figure->stable ? 1 : 2;
    derive_all(&draft);
    FIGURES_EACH(figure, &before) {
        if (key_in_class(figure->key, "advice") && figure->stable && ++stable)
            ck_assert_double_eq(draft_figure(&draft, figure->key)->value, figure->value);
    }
    ck_assert_uint_eq(stable, 15);

    FIGURES_EACH(figure, &draft)
        if (!figure->stable)
            DRAFT_MARK(figure);
    draft_sweep(&draft);
    draft_put_gap(&draft, &(struct gap){.key = "cpu", .code = GAP_FAILED});
    derive_all(&draft);
    FIGURES_EACH(figure, &before)
        if (figure->stable)
            ck_assert_double_eq(draft_figure(&draft, figure->key)->value, figure->value);
    draft_free(&before);
}
END_TEST

START_TEST(advice_shares_the_noise_and_the_absence_of_its_sources)
{
    draft_figure(&draft, "cpu.mispredict.penalty")->noisy = true;
    DRAFT_MARK(draft_figure(&draft, "mem.read.bandwidth"));
    draft_sweep(&draft);
    draft_put_gap(&draft, &(struct gap){.key = "mem", .code = GAP_PENDING});
    derive_all(&draft);
    ck_assert(draft_figure(&draft, "advice.select.mispredict_rate")->noisy);
    ck_assert(!draft_figure(&draft, "advice.vector.bits")->noisy);
    ck_assert_int_eq(draft_gap_for(&draft, "advice.threads.saturate_memory")->code, GAP_PENDING);

    put(&draft, "mem.read.bandwidth", 10, 0);
    derive_all(&draft);
    ck_assert_ptr_null(draft_gap_for(&draft, "advice.threads.saturate_memory"));
}
END_TEST

START_TEST(a_rejected_gather_is_not_a_missing_one)
{
    struct gap gap = {.key = "cpu.gather.i32x8.rthroughput", .code = GAP_REJECTED};

    apply(&(struct setting){gap.key, NAN}, 1);
    draft_put_gap(&draft, &gap);
    derive_all(&draft);
    ck_assert_ptr_null(draft_figure(&draft, "advice.gather.pays"));
    ck_assert_int_eq(draft_gap_for(&draft, "advice.gather.pays")->code, GAP_REJECTED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, each_rule_decides_as_documented, 0, COUNT(cases));
    tcase_add_test(tests, a_rejected_gather_is_not_a_missing_one);
    tcase_add_test(tests, stable_advice_ignores_live_figures);
    tcase_add_test(tests, advice_shares_the_noise_and_the_absence_of_its_sources);
}
