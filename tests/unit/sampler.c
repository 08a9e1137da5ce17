/* The sampler on a simulated core, whose clock and neighbours come from a seed: the loop index. */
#include <math.h>

#include "lib/base/random.h"
#include "lib/timing/sampler.h"
#include "tests/unit/unit.h"

enum { SEEDS = 20, WIDTH = 6 };

struct weather {
    double quiet_share;  /* of the time, in spells of about 200 us */
    double steady_share; /* of the issue slots that a busy neighbour takes; 0 for a varying one */
    double throttle;     /* what a current limit multiplies hungry kernels by, or 0 */
    double stray_share;  /* of the time, spent on a kind of core that is twice as wide */
    bool second_core_quiet;
};

static struct {
    struct weather weather;
    uint64_t random;
    double now_ns, spell_ends_ns, ghz;
    double taken; /* share of the issue slots; 0 when alone */
    unsigned core;
    bool astray;
} world;

struct simulated {
    double cycles;
    bool wide, windowed, hungry, flat, shared;
};

static uint64_t read_clock(void)
{
    world.now_ns += 25;
    return (uint64_t)(world.now_ns / 10) * 10;
}

static void change_weather(void)
{
    const struct weather *weather = &world.weather;
    bool quiet = random_unit(&world.random) < weather->quiet_share ||
                 (weather->second_core_quiet && world.core % 2);

    world.spell_ends_ns = world.now_ns + 400e3 * random_unit(&world.random);
    world.astray = weather->stray_share > 0 && random_unit(&world.random) < weather->stray_share;
    world.ghz = 2.8 + 0.3 * random_unit(&world.random);
    world.taken = quiet                       ? 0
                  : weather->steady_share > 0 ? weather->steady_share
                                              : 0.03 + 0.47 * random_unit(&world.random);
}

static void run_simulated(void *context, uint64_t trips)
{
    const struct simulated *kernel = context;

    if (world.now_ns >= world.spell_ends_ns)
        change_weather();

    double cycles = kernel->flat ? 20000 : kernel->cycles * 100 * (double)trips;
    if (world.taken > 0 && kernel->wide)
        cycles /=
            1 - world.taken *
                    (world.weather.steady_share > 0 ? 1 : 0.7 + 0.6 * random_unit(&world.random));
    else if (world.taken > 0)
        cycles *= kernel->windowed ? 1.6 : 1 + 0.01 * random_unit(&world.random);
    if (world.astray && kernel->wide)
        cycles /= 2;
    if (kernel->hungry && world.weather.throttle > 0)
        cycles *= world.weather.throttle;
    world.now_ns += (cycles + 40) / world.ghz;
    if (random_unit(&world.random) < 0.004)
        world.now_ns += 20e3 * random_unit(&world.random); /* an interrupt */
}

static void move(void *context)
{
    (void)context;
    world.core++;
    world.spell_ends_ns = 0;
}

static bool strayed(void *context, const struct kernel *kernel)
{
    (void)context;
    (void)kernel;
    return world.astray;
}

static struct subject subject_of(const struct simulated *kernel)
{
    return (struct subject){.kernel = {run_simulated, (void *)kernel, 100},
                            .exposure = kernel->shared ? EXPOSURE_SHARED
                                        : kernel->wide ? EXPOSURE_THROUGHPUT
                                                       : EXPOSURE_LATENCY,
                            .witnessed = kernel->hungry};
}

static bool sample(struct weather weather, int seed, struct simulated kernel,
                   struct estimate *cycles)
{
    static const struct tick tick = {{"simulated", read_clock}, 1000000000, 10};
    static const struct simulated chain = {.cycles = 1};
    static const struct simulated canary = {.cycles = 1.0 / WIDTH, .wide = true};
    static const struct simulated window = {.cycles = 0.5, .windowed = true};
    static const struct simulated witness = {.cycles = 0.5, .wide = true, .hungry = true};
    struct sampler sampler = {.tick = &tick,
                              .chain = subject_of(&chain),
                              .canary = subject_of(&canary),
                              .window = subject_of(&window),
                              .witness = subject_of(&witness),
                              .move = move,
                              .strayed = strayed};
    struct subject subject = subject_of(&kernel);
    struct result result = {0};

    memset(&world, 0, sizeof world);
    world.weather = weather;
    world.random = (uint64_t)seed;
    sampler_survey(&sampler, 24e6);
    sampler_run(&sampler, &subject, 1, (struct pace){.budget_ns = 300e6});
    bool ok = sampler_result(&sampler, &subject, &result);
    *cycles = kernel.shared ? result.ns : result.cycles;
    return ok;
}

static const struct simulated ADDS = {.cycles = 0.25, .wide = true};

static void expect_clean(struct weather weather, int seed, struct simulated kernel)
{
    struct estimate cycles;

    ck_assert(sample(weather, seed, kernel, &cycles));
    ck_assert(!cycles.noisy);
    ck_assert_double_eq_tol(cycles.value, kernel.cycles, cycles.error);
    ck_assert_double_lt(cycles.error, 0.02 * kernel.cycles);
}

static struct estimate expect_noisy(struct weather weather, int seed, struct simulated kernel)
{
    struct estimate cycles;

    ck_assert(sample(weather, seed, kernel, &cycles));
    ck_assert(cycles.noisy);
    ck_assert_double_eq_tol(cycles.value, kernel.cycles, cycles.error);
    return cycles;
}

START_TEST(an_idle_core_gives_the_truth)
{
    expect_clean((struct weather){.quiet_share = 1}, _i, ADDS);
    expect_clean((struct weather){.quiet_share = 1}, _i, (struct simulated){.cycles = 14.5});
}
END_TEST

START_TEST(rare_quiet_spells_are_enough)
{
    expect_clean((struct weather){.quiet_share = 0.05}, _i, ADDS);
}
END_TEST

START_TEST(a_flat_out_neighbour_that_pauses_is_seen_through)
{
    expect_clean((struct weather){.quiet_share = 0.1, .steady_share = 0.5}, _i, ADDS);
}
END_TEST

START_TEST(a_quiet_core_is_found)
{
    expect_clean((struct weather){.second_core_quiet = true}, _i, ADDS);
}
END_TEST

START_TEST(constant_company_is_called_noisy)
{
    expect_noisy((struct weather){0}, _i, ADDS);
    expect_noisy((struct weather){.steady_share = 0.22}, _i, ADDS); /* a tight, wrong 0.32 */
}
END_TEST

START_TEST(a_latency_survives_constant_company)
{
    assert_near(expect_noisy((struct weather){0}, _i, (struct simulated){.cycles = 3}).value, 3,
                0.02);
}
END_TEST

START_TEST(a_current_limit_is_not_taken_for_the_cost)
{
    struct simulated fma = {.cycles = 0.5, .wide = true, .hungry = true};

    expect_noisy((struct weather){.quiet_share = 1, .throttle = 1.35}, _i, fma);
    fma.cycles = 0.4; /* an odd rate that is true */
    expect_clean((struct weather){.quiet_share = 1}, _i, fma);
}
END_TEST

START_TEST(readings_on_another_kind_of_core_do_not_count)
{
    struct weather mostly_astray = {.quiet_share = 1, .stray_share = 0.7};
    struct weather always_astray = {.quiet_share = 1, .stray_share = 1};
    struct simulated ungauged = {.cycles = 3, .wide = true, .shared = true};
    struct estimate cost;

    expect_clean(mostly_astray, _i, ADDS);
    ck_assert(sample(mostly_astray, _i, ungauged, &cost));
    ck_assert_double_eq_tol(cost.value, 1, 0.1); /* nanoseconds, at about 3 GHz */
    ck_assert(!sample(always_astray, _i, ADDS, &cost));
    ck_assert(!sample(always_astray, _i, ungauged, &cost));
}
END_TEST

START_TEST(a_kernel_that_ignores_its_trips_gives_nothing)
{
    struct estimate cycles;

    ck_assert(!sample((struct weather){.quiet_share = 0.5}, _i, (struct simulated){.flat = true},
                      &cycles));
    ck_assert(!sample((struct weather){.quiet_share = 0.5}, _i, (struct simulated){.cycles = 0},
                      &cycles));
}
END_TEST

START_TEST(the_median_interval_covers_95_percent)
{
    uint64_t random = 1;
    unsigned covered = 0;

    for (unsigned trial = 0; trial < 2000; trial++) {
        double values[READINGS_TO_SETTLE];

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
    tcase_add_loop_test(tests, an_idle_core_gives_the_truth, 0, SEEDS);
    tcase_add_loop_test(tests, rare_quiet_spells_are_enough, 0, SEEDS);
    tcase_add_loop_test(tests, a_flat_out_neighbour_that_pauses_is_seen_through, 0, SEEDS);
    tcase_add_loop_test(tests, a_quiet_core_is_found, 0, SEEDS);
    tcase_add_loop_test(tests, constant_company_is_called_noisy, 0, SEEDS);
    tcase_add_loop_test(tests, a_latency_survives_constant_company, 0, SEEDS);
    tcase_add_loop_test(tests, a_current_limit_is_not_taken_for_the_cost, 0, SEEDS);
    tcase_add_loop_test(tests, readings_on_another_kind_of_core_do_not_count, 0, SEEDS);
    tcase_add_loop_test(tests, a_kernel_that_ignores_its_trips_gives_nothing, 0, SEEDS);
    tcase_add_test(tests, the_median_interval_covers_95_percent);
}
