#include <math.h>

#include "lib/profile/roofline.h"
#include "tests/unit/unit.h"

static struct profile *profile;

static void set_up(void)
{
    static const struct {
        const char *key;
        double value;
    } figures[] = {
        {"cpu.cores.usable", 8},
        {"cpu.simd.f32.peak", 100},
        {"cpu.simd.f32.peak_all", 600},
        {"cpu.l1d.usable", 32e3},
        {"cpu.l1d.shared_by", 1},
        {"cpu.l1d.read.bandwidth", 200},
        {"cpu.l2.usable", 500e3},
        {"cpu.l2.shared_by", 1},
        {"cpu.l2.read.bandwidth", 100},
        {"cpu.l3.usable", 8e6},
        {"cpu.l3.shared_by", 8},
        {"cpu.l3.read.bandwidth", 50},
        {"cpu.l3.read.bandwidth_all", 125},
        {"mem.read.bandwidth", 10},
        {"mem.read.bandwidth_all", 20},
        {"mem:1.read.bandwidth_all", 20},
        {"cpu:1.simd.f32.peak", 25},
        {"cpu.matrix.f16_f32.peak", 1000},
        {"gpu.f32.peak", 6000},
        {"gpu.matrix.bf16_f32.peak", 60000},
        {"gpu.read.bandwidth", 1000},
        {"gpu.host_to_device.bandwidth", 10},
        {"gpu.device_to_host.bandwidth", 5},
        {"gpu.launch.latency_ns", 9000},
    };
    struct draft draft = {0};

    for (size_t i = 0; i < COUNT(figures); i++)
        put(&draft, figures[i].key, figures[i].value, 0);
    draft_put_gap(
        &draft, &(struct gap){.key = "cpu.simd.f16", .code = GAP_UNSUPPORTED, .message = "no f16"});
    profile = profile_build(&draft, 1, true, NULL);
    draft_free(&draft);
}

static void tear_down(void)
{
    free(profile);
}

static const struct {
    probed_work work;
    double seconds;
    const char *bound;
} cases[] = {
    {{.flops = 1e11}, 1, "compute"},
    {{.flops = 1e11, .threads = 2}, 0.5, "compute"},
    {{.flops = 6e11, .threads = 1000}, 1, "compute"},
    {{.flops = 1e11, .device = "cpu:1"}, 4, "compute"},
    {{.flops = 1e12, .type = "f16_f32", .threads = 4}, 1, "compute"},
    {{.flops = 1e9, .bytes = 1e10}, 1, "mem"},
    {{.flops = 2e11, .bytes = 1e10}, 2, "compute"},
    {{.bytes = 1e10, .threads = 8}, 0.25, "mem"},
    {{.bytes = 1e10, .working_set = 32e3}, 0.05, "l1d"},
    {{.bytes = 1e10, .working_set = 64e3}, 0.1, "l2"},
    {{.bytes = 1e10, .working_set = 64e3, .threads = 2}, 0.025, "l1d"},
    {{.bytes = 1e10, .working_set = 8e6, .threads = 4}, 0.08, "l3"},
    {{.bytes = 1e10, .working_set = 9e6, .threads = 2}, 0.5, "mem"},
    {{.flops = 6e12, .device = "gpu"}, 1.000009, "compute"},
    {{.flops = 6e13, .device = "gpu", .type = "bf16_f32"}, 1.000009, "compute"},
    {{.flops = 1, .bytes = 1e12, .device = "gpu"}, 1.000009, "mem"},
    {{.flops = 6e6, .device = "gpu"}, 1e-5, "launch"},
    {{.flops = 6e12, .device = "gpu", .host_to_device = 1e10, .device_to_host = 1e10},
     4.000009,
     "transfer"},
};

START_TEST(the_lower_ceiling_bounds)
{
    probed_prediction prediction;

    ck_assert(roofline_predict(profile, &cases[_i].work, &prediction, NULL));
    assert_near(prediction.seconds, cases[_i].seconds, 1e-9);
    ck_assert_double_eq_tol(prediction.gflops, cases[_i].work.flops / cases[_i].seconds / 1e9,
                            1e-6);
    ck_assert_str_eq(prediction.bound, cases[_i].bound);
}
END_TEST

static const struct {
    probed_work work;
    int code;
} refusals[] = {
    {{.flops = 0}, PROBED_ERROR_BAD_PARAMS},
    {{.flops = -1}, PROBED_ERROR_BAD_PARAMS},
    {{.flops = 1, .bytes = NAN}, PROBED_ERROR_BAD_PARAMS},
    {{.flops = 1, .type = "f23"}, PROBED_ERROR_BAD_PARAMS},
    {{.flops = 1, .device = "cpu.l2"}, PROBED_ERROR_BAD_PARAMS},
    {{.flops = 1, .host_to_device = 1}, PROBED_ERROR_BAD_PARAMS},
    {{.flops = 1, .device = "gpu", .type = "f64"}, PROBED_ERROR_UNAVAILABLE},
    {{.flops = 1, .type = "f16"}, PROBED_ERROR_UNAVAILABLE},
    {{.flops = 1, .device = "cpu:7"}, PROBED_ERROR_UNAVAILABLE},
};

START_TEST(nothing_is_predicted_from_nonsense_or_absent_figures)
{
    probed_prediction prediction;
    probed_error error;

    ck_assert(!roofline_predict(profile, &refusals[_i].work, &prediction, &error));
    ck_assert_int_eq(error.code, refusals[_i].code);
}
END_TEST

START_TEST(offloading_pays_from_the_break_even_on)
{
    probed_work work = {.flops = 6e4, .device = "gpu"};
    probed_prediction prediction;

    ck_assert(roofline_predict(profile, &work, &prediction, NULL));
    assert_near(prediction.cpu_seconds, 1e-7, 1e-9);
    assert_near(prediction.break_even, 100, 1e-9);
    work.flops *= 99;
    ck_assert(roofline_predict(profile, &work, &prediction, NULL) && !prediction.offload_pays);
    work.flops *= 1.02;
    ck_assert(roofline_predict(profile, &work, &prediction, NULL) && prediction.offload_pays);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, offloading_pays_from_the_break_even_on);
    tcase_add_loop_test(tests, the_lower_ceiling_bounds, 0, COUNT(cases));
    tcase_add_loop_test(tests, nothing_is_predicted_from_nonsense_or_absent_figures, 0,
                        COUNT(refusals));
}
