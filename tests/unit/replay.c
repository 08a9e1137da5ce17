/* Raw readings from real chips, replayed through the sampler's decisions. */
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/timing/readings.h"
#include "lib/timing/recording.h"
#include "tests/unit/unit.h"

struct expectation {
    const char *key;
    double cycles;
    double slowest; /* a second true speed that the error must reach, or 0 */
};

enum { KEYS = 7 };

/* These hosts kept the sibling busy for most of the time. */
static const struct chip {
    const char *file;
    double nop_rate;
    struct expectation costs[KEYS];
} chips[] = {
    {"zen4.csv",
     12,
     {{"add.i64.rthroughput", 0.25, 0},
      {"shl.i64.latency", 1, 0},
      {"mul.i64.latency", 3, 0},
      {"atomic_add.i64.latency", 8, 0},
      {"fma.f32x8.rthroughput", 0.5, 0},
      {"shuffle.i32x4.rthroughput", 0.375, 0.407},
      {"load.f32x16.rthroughput", 1, 1.11}}},
    {"skylake.csv",
     4,
     {{"cpu.add.i64.rthroughput", 0.25, 0},
      {"cpu.shl.i64.rthroughput", 0.5, 0},
      {"cpu.mul.i64.latency", 3, 0},
      {"cpu.sqrt.f32.latency", 12, 0},
      {"cpu.store_forward.i64.latency", 4.5, 0},
      {"cpu.add.f32x16.rthroughput", 0.5, 0},
      {"cpu.mul.i32x8.rthroughput", 1, 1.07}}},
    {"icelake.csv",
     4.96,
     {{"cpu.add.i64.rthroughput", 0.25, 0},
      {"cpu.shl.i64.rthroughput", 0.5, 0},
      {"cpu.mul.i64.latency", 3, 0},
      {"cpu.load.i64.latency", 5, 0},
      {"cpu.popcnt.i64.latency", 3, 0},
      {"cpu.mul.i32x8.latency", 10, 0},
      {"cpu.fma.f32x8.rthroughput", 0.5, 0}}},
    {"zen5.csv",
     8,
     {{"cpu.add.i64.rthroughput", 0.1875, 0},
      {"cpu.shl.i64.rthroughput", 1.0 / 3, 0},
      {"cpu.mul.i64.latency", 3, 0},
      {"cpu.load.i64.latency", 4, 0},
      {"cpu.sqrt.f32x8.rthroughput", 4.5, 0},
      {"cpu.add.i32x8.latency", 2, 0},
      {"cpu.fma.f32x16.rthroughput", 0.5, 0}}},
    {"emeraldrapids.csv",
     6,
     {{"cpu.add.i64.rthroughput", 0.2, 0},
      {"cpu.shl.i64.rthroughput", 0.5, 0},
      {"cpu.mul.i64.latency", 3, 0},
      {"cpu.load.i64.latency", 5, 0},
      {"cpu.popcnt.i64.latency", 3, 0},
      {"cpu.add.f32x8.latency", 2, 0},
      {"cpu.fma.f32x16.rthroughput", 0.5, 0}}},
};

struct replay {
    struct contention contention;
    struct readings readings[KEYS];
};

static char *load(const struct chip *chip)
{
    struct file_content content;
    char path[PATH_SIZE];

    text_format(path, sizeof path, FIXTURES "/readings/%s", chip->file);
    ck_assert(file_read(path, MIB, &content, NULL));

    char *text = strndup(content.data, content.size);
    free(content.data);
    return text;
}

/* As the sampler would, it gives a kernel no more readings once it is settled. */
static void feed(struct replay *replay, const struct chip *chip, double from_ms,
                 bool (*keep)(const struct reading *reading))
{
    char *text = load(chip);
    char key[RECORDING_KEY_SIZE];
    struct reading reading;

    for (size_t i = 0; i < KEYS; i++)
        replay->readings[i].exposure =
            text_ends(chip->costs[i].key, "latency") ? EXPOSURE_LATENCY : EXPOSURE_THROUGHPUT;
    for (const char *rest = text; recording_read(&rest, key, &reading);) {
        if (reading.at_ms < from_ms || (keep && !keep(&reading)))
            continue;
        contention_add(&replay->contention, &reading);
        for (size_t i = 0; i < KEYS; i++)
            if (text_equal(key, chip->costs[i].key) &&
                !readings_judge(&replay->readings[i], &replay->contention).settled)
                readings_add(&replay->readings[i], &replay->contention, &reading);
    }
    free(text);
}

static void expect_the_true_costs(const struct chip *chip, double from_ms)
{
    struct replay replay = {0};

    feed(&replay, chip, from_ms, NULL);
    assert_near(1 / replay.contention.idle_nop_cycles, chip->nop_rate, 0.01);
    for (size_t i = 0; i < KEYS; i++) {
        const struct expectation *expected = &chip->costs[i];
        struct estimate cost = readings_cost(&replay.readings[i], &replay.contention);

        ck_assert_msg(!cost.noisy && cost.value == expected->cycles, "%s reads %g, noisy: %d",
                      expected->key, cost.value, cost.noisy);
        if (expected->slowest > 0)
            ck_assert_double_ge(cost.value + cost.error, expected->slowest);
        readings_free(&replay.readings[i]);
    }
}

START_TEST(zen4_gives_the_same_costs_wherever_the_run_starts)
{
    expect_the_true_costs(&chips[0], 3000 + 1000.0 * _i);
}
END_TEST

START_TEST(other_cores_give_their_costs)
{
    expect_the_true_costs(&chips[_i], 0);
}
END_TEST

static double idle_nop_rate;

static bool had_a_busy_sibling(const struct reading *reading)
{
    return reading_nop_cycles(reading) * idle_nop_rate > 1.1;
}

START_TEST(without_its_idle_moments_a_recording_settles_nothing)
{
    struct replay replay = {0};

    idle_nop_rate = chips[_i].nop_rate;
    feed(&replay, &chips[_i], 0, had_a_busy_sibling);
    ck_assert(!contention_is_certain(&replay.contention));
    for (size_t i = 0; i < KEYS; i++) {
        if (replay.readings[i].count > 0)
            ck_assert(readings_cost(&replay.readings[i], &replay.contention).noisy);
        readings_free(&replay.readings[i]);
    }
}
END_TEST

START_TEST(a_reading_survives_being_written_and_damaged_lines_are_passed_over)
{
    const struct reading written = {
        1234.5, 3, 0.25F, {0.5F, 0.125F, 40, 8}, {0.75F, 0.0625F, 41, 9}};
    char key[RECORDING_KEY_SIZE];
    struct reading read;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fputs(RECORDING_HEADER "1,2,short,3\n\n", out);
    recording_write(out, "imul r64, r64", &written);
    fputs("1,2,cut,3,4,5,6,7,8,9", out);
    fclose(out);

    const char *rest = text;
    ck_assert(recording_read(&rest, key, &read));
    ck_assert_str_eq(key, "imul r64, r64");
    ck_assert_mem_eq(&read, &written, sizeof read);
    ck_assert(!recording_read(&rest, key, &read));
    free(text);
}
END_TEST

/* A sibling that wakes unseen between two calibrations halves a throughput as a busy one does. */
START_TEST(a_busy_sibling_confirms_a_whole_latency_but_no_throughput)
{
    const struct calibration idle = {1, 0.25F, 100, 0};
    const struct calibration busy = {1, 0.5F, 100, 0};
    struct contention contention = {.idle_nop_cycles = 0.25};
    struct readings readings = {.exposure = _i, .precision = PRECISION_QUICK};

    readings_add(&readings, &contention, &(struct reading){0, 0, 1, busy, busy});
    readings_add(&readings, &contention, &(struct reading){10, 0, 1, idle, idle});
    ck_assert(readings_judge(&readings, &contention).settled == (_i == EXPOSURE_LATENCY));
    readings_free(&readings);
}
END_TEST

START_TEST(a_limit_that_has_lifted_never_becomes_the_baseline)
{
    const struct calibration full = {1, 0.25F, 100, 30};
    const struct calibration limited = {1, 0.25F, 100, 40};
    struct contention contention = {.no_sibling = true};

    contention_add(&contention, &(struct reading){0, 0, 1, full, full});
    for (int i = 0; i < 3 * CONTENTION_PRIMED; i++)
        contention_add_primed(&contention, i < CONTENTION_PRIMED ? full : limited, i);
    if (_i)
        contention_add(&contention, &(struct reading){500, 0, 1, full, full});
    contention_add_primed(&contention, _i ? limited : full, 1e4);
    ck_assert_double_eq(contention.primed_dense_cycles, 30);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, zen4_gives_the_same_costs_wherever_the_run_starts, 0, 6);
    tcase_add_loop_test(tests, other_cores_give_their_costs, 1, COUNT(chips));
    tcase_add_loop_test(tests, without_its_idle_moments_a_recording_settles_nothing, 0,
                        COUNT(chips));
    tcase_add_loop_test(tests, a_busy_sibling_confirms_a_whole_latency_but_no_throughput, 0, 2);
    tcase_add_loop_test(tests, a_limit_that_has_lifted_never_becomes_the_baseline, 0, 2);
    tcase_add_test(tests, a_reading_survives_being_written_and_damaged_lines_are_passed_over);
}
