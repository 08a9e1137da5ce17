/* The timing of kernels, on a made-up device whose clock follows a formula. */
#include <math.h>

#include "lib/probes/gpu/survey.h"
#include "lib/probes/gpu/trial.h"
#include "tests/unit/unit.h"

struct gpu_kernel {
    struct program program;
};

struct gpu_driver {
    struct gpu_limits limits;
    double step_s; /* for one thread's trip */
    double overhead_s;
    unsigned cores;         /* each runs one group at a time; 0 for a device that is always full */
    unsigned folding_lanes; /* a kernel with vectors so wide folds */
    bool folds, lies;

    struct gpu_kernel kernels[4];
    size_t kernel_count;
    const struct program *program; /* that ran last */
    uint32_t arguments[ARGUMENT_COUNT];
    uint32_t staging[BULK_PERIOD_WORDS];
    unsigned group_size;
    double longest_s;
    size_t allocated_bytes;
};

static struct gpu_driver fake;
static struct device device;
static probed_error error;

static bool open_fake(struct gpu_driver *driver, size_t index, struct gpu_limits *limits,
                      probed_error *unused)
{
    (void)index, (void)unused;
    *limits = driver->limits;
    return true;
}

static bool allocate(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *unused)
{
    (void)buffer, (void)unused;
    driver->allocated_bytes += bytes;
    return true;
}

static void *allocate_staging(struct gpu_driver *driver, size_t bytes, probed_error *unused)
{
    (void)unused;
    ck_assert_uint_le(bytes, sizeof driver->staging);
    return driver->staging;
}

static bool copy(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *unused)
{
    (void)buffer, (void)bytes, (void)unused;
    if (direction == DEVICE_TO_HOST)
        driver->staging[0] =
            driver->lies +
            program_evaluate(driver->program, driver->arguments, (uint32_t)(offset / 4)).words[0];
    *seconds = 1e-6;
    return true;
}

static struct gpu_kernel *compile(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *unused)
{
    (void)unused;
    ck_assert_uint_lt(driver->kernel_count, COUNT(driver->kernels));
    driver->kernels[driver->kernel_count].program = *program;
    driver->group_size = *group_size;
    return &driver->kernels[driver->kernel_count++];
}

static bool run(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *unused)
{
    const struct program *program = driver->program = &kernel->program;
    bool folds =
        driver->folds || program->values[program->loop_begin].lanes == driver->folding_lanes;
    unsigned waves = driver->cores ? (groups + driver->cores - 1) / driver->cores : groups;

    (void)unused;
    ck_assert_uint_le(groups * driver->group_size, THREADS_MAX);
    memcpy(driver->arguments, arguments, sizeof driver->arguments);
    *seconds = driver->overhead_s + driver->step_s * waves * driver->group_size *
                                        (folds ? 1 : arguments[ARGUMENT_TRIPS]);
    driver->longest_s = fmax(driver->longest_s, *seconds);
    return true;
}

static const struct gpu_api api = {.name = "fake",
                                   .open = open_fake,
                                   .allocate = allocate,
                                   .allocate_staging = allocate_staging,
                                   .copy = copy,
                                   .compile = compile,
                                   .run = run};

static void set_up(void)
{
    fake = (struct gpu_driver){.limits = {.lanes = 4, .units = 6, .free_bytes = 8192 * MIB},
                               .step_s = 1e-9};
    device = (struct device){.api = &api, .driver = &fake};
}

static bool measure(const char *key, struct gpu_result *result)
{
    size_t index = 0;

    while (strcmp(gpu_kernels[index].key, key) != 0)
        index++;
    return device_open(&device, 0, 4 * MIB, &error) && survey_run(&device, index, result, &error);
}

START_TEST(the_rate_is_right_and_dispatches_short_at_any_speed)
{
    struct gpu_result result;

    fake.step_s = pow(10, -5 - _i);
    ck_assert(measure("fma32.rate", &result));
    assert_near(result.estimate.value, 128 / fake.step_s / 1e9, 1e-9);
    ck_assert_double_le(fake.longest_s, 0.05);
}
END_TEST

/* One group alone takes 3 ms here, as it may in constant memory or emulated f64. */
START_TEST(a_slow_kernel_still_fills_the_device)
{
    struct gpu_result result;

    fake.step_s = 3e-6;
    fake.cores = 10;
    fake.limits.units = _i ? fake.cores : 0;
    ck_assert(measure("fma32.rate", &result));
    ck_assert_double_ge(result.estimate.value, 0.9 * fake.cores * 128 / fake.step_s / 1e9);
    ck_assert_double_le(fake.longest_s, 0.05);
}
END_TEST

START_TEST(a_costly_dispatch_does_not_lower_the_rate)
{
    struct gpu_result result;

    fake.overhead_s = 0.0009;
    ck_assert(measure("fma32.rate", &result));
    ck_assert_double_ge(result.estimate.value, 0.93 * 128 / fake.step_s / 1e9);
}
END_TEST

START_TEST(a_folded_shape_yields_to_the_next_best)
{
    struct gpu_result result;

    fake.folding_lanes = 4;
    ck_assert(measure("f32.peak", &result));
    assert_near(result.estimate.value, 512 / fake.step_s / 1e9, 1e-9);
}
END_TEST

/* A quarter of what is free would sit in such a card's cache, whether it tells of it or not. */
START_TEST(bandwidth_is_not_measured_in_a_large_cache)
{
    fake.limits.memory_bytes = 16384 * MIB;
    fake.limits.free_bytes = 1500 * MIB;
    fake.limits.cache_bytes = _i ? 126 * MIB : 0;
    ck_assert(device_open(&device, 0, 4 * MIB, &error));
    ck_assert(!device_has_room(&device, &error));

    fake.limits.free_bytes = 2048 * MIB;
    ck_assert(device_open(&device, 0, 4 * MIB, &error));
    ck_assert(device_has_room(&device, &error));
}
END_TEST

START_TEST(a_time_that_ignores_the_trips_is_rejected)
{
    struct gpu_result result;

    fake.folds = true;
    ck_assert(!measure("iand.rate", &result));
    assert_contains(error.message, "(1.00 times as long");
}
END_TEST

START_TEST(a_wrong_bit_is_refused)
{
    struct gpu_result result;

    fake.lies = true;
    ck_assert(!measure("dot32.rate", &result));
    assert_contains(error.message, "wrong result");
}
END_TEST

START_TEST(a_broken_clock_gives_no_figure)
{
    static const double steps[] = {0, -1e-9, NAN, INFINITY};
    struct gpu_result result;

    fake.step_s = steps[_i];
    ck_assert(!measure("sel.rate", &result));
    assert_contains(error.message, "clock");
}
END_TEST

START_TEST(a_full_device_is_not_pushed_over)
{
    struct gpu_result result;

    fake.limits.free_bytes = 200 * MIB;
    ck_assert(!measure("fma32.rate", &result));
    assert_contains(error.message, "nearly full");
    ck_assert_uint_eq(fake.allocated_bytes, 0);

    fake.limits.free_bytes = 300 * MIB;
    ck_assert(!measure("read.bandwidth", &result));
    assert_contains(error.message, "too little free memory");
    ck_assert_uint_le(fake.allocated_bytes, fake.limits.free_bytes / 4);
    ck_assert(measure("fma32.rate", &result));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, the_rate_is_right_and_dispatches_short_at_any_speed, 0, 8);
    tcase_add_loop_test(tests, a_slow_kernel_still_fills_the_device, 0, 2);
    tcase_add_test(tests, a_costly_dispatch_does_not_lower_the_rate);
    tcase_add_test(tests, a_folded_shape_yields_to_the_next_best);
    tcase_add_loop_test(tests, bandwidth_is_not_measured_in_a_large_cache, 0, 2);
    tcase_add_test(tests, a_time_that_ignores_the_trips_is_rejected);
    tcase_add_test(tests, a_wrong_bit_is_refused);
    tcase_add_loop_test(tests, a_broken_clock_gives_no_figure, 0, 4);
    tcase_add_test(tests, a_full_device_is_not_pushed_over);
}
