/* The memory group's arithmetic, and the results of its kernels. */
#include "lib/probes/memory/curve.h"
#include "lib/probes/memory/arena.h"
#include "lib/probes/memory/chase.h"
#include "lib/probes/memory/stream.h"
#include "lib/timing/buster.h"
#include "tests/unit/unit.h"

static const struct cache CLAIMED[CACHE_LEVELS] = {
    {32 * KIB, 64, 8, 1, 0}, {512 * KIB, 64, 8, 1, 0}, {32 * MIB, 64, 16, 8, 0}};

static struct curve make_curve(size_t real_l3, size_t top)
{
    struct curve curve = {0};

    for (size_t size = curve_next_size(0); size <= top; size = curve_next_size(size)) {
        curve.sizes[curve.count] = size;
        curve.costs[curve.count++] = size <= 32 * KIB    ? 1.3
                                     : size <= 512 * KIB ? 4
                                     : size <= real_l3   ? 17
                                                         : 160;
    }
    return curve;
}

START_TEST(an_overstated_cache_shows_its_usable_size)
{
    struct curve curve = make_curve(4 * MIB, 128 * MIB);

    curve.costs[2] = curve.costs[9] = 90; /* noise */
    ck_assert_uint_eq(curve_usable(&curve, CLAIMED, CACHE_L1D), 32 * KIB);
    ck_assert_uint_eq(curve_usable(&curve, CLAIMED, CACHE_L2), 512 * KIB);
    ck_assert_uint_eq(curve_usable(&curve, CLAIMED, CACHE_L3), 4 * MIB);
}
END_TEST

START_TEST(a_latency_of_memory_is_not_believed_of_a_cache)
{
    struct curve curve = make_curve(4 * MIB, 128 * MIB);
    double memory = curve.costs[curve.count - 1];
    size_t at = 0;

    while (curve.sizes[at] < 2 * MIB)
        at++;
    ck_assert(!curve_contradicts(&curve, 2 * MIB, 1.5 * curve.costs[at]));
    curve.costs[at] = memory; /* the curve's own point was hit too */
    ck_assert(curve_contradicts(&curve, 2 * MIB, memory));
    ck_assert(!curve_contradicts(&curve, 64 * MIB, memory));
    ck_assert(!curve_contradicts(&(struct curve){0}, 2 * MIB, memory));
}
END_TEST

START_TEST(no_step_or_no_report_gives_no_size)
{
    struct curve curve = make_curve(0, 128 * MIB);
    const struct cache unreported[CACHE_LEVELS] = {0};

    ck_assert_uint_eq(curve_usable(&curve, CLAIMED, CACHE_L3), 0);
    for (enum cache_level level = 0; level < CACHE_LEVELS; level++)
        ck_assert_uint_eq(curve_usable(&curve, unreported, level), 0);
}
END_TEST

START_TEST(a_short_curve_reaches_memory_only_if_it_shows_it)
{
    struct curve beyond = make_curve(4 * MIB, 32 * MIB);
    struct curve within = make_curve(32 * MIB, 32 * MIB);

    ck_assert(curve_reaches_memory(&beyond, CLAIMED));
    ck_assert(!curve_reaches_memory(&within, CLAIMED));
}
END_TEST

START_TEST(a_crossover_has_to_last)
{
    struct curve holder = {4, {1, 2, 4, 8}, {1, 1, 3, 3}};

    ck_assert_uint_eq(curve_crossover(&holder, &(struct curve){.costs = {0.5, 2, 2, 2}}), 4);
    ck_assert_uint_eq(curve_crossover(&holder, &(struct curve){.costs = {2, 2, 2, 2.99}}), 0);
}
END_TEST

START_TEST(an_untimed_point_neither_wins_nor_loses)
{
    struct curve whole = {4, {1, 2, 4, 8}, {3, 3, 3, 3}};
    struct curve holed = {4, {1, 2, 4, 8}, {3, 3, 0, 3}};

    ck_assert_uint_eq(curve_crossover(&whole, &(struct curve){.costs = {4, 4, 4, 0}}), 0);
    ck_assert_uint_eq(curve_crossover(&holed, &(struct curve){.costs = {4, 2, 2, 2}}), 2);
}
END_TEST

START_TEST(memory_use_is_capped)
{
    ck_assert_uint_eq(arena_size_for(64 * MIB, UINT64_C(1) << 40), 256 * MIB);
    ck_assert_uint_eq(arena_size_for(1000 * MIB, UINT64_C(1) << 40), 1024 * MIB);
    ck_assert_uint_eq(arena_size_for(256 * MIB, 512 * MIB), 128 * MIB);
    ck_assert_uint_eq(arena_size_for(0, 8 * MIB), 0);
}
END_TEST

START_TEST(the_chase_visits_every_line_once)
{
    static _Alignas(64) char lines[48 * KIB];
    struct chase chase;
    struct kernel kernel = chase_prepare(&chase, lines, sizeof lines, 64);
    void **start = chase.position;
    size_t steps = 1;

    for (void **line = *start; line != start; line = *line)
        steps++;
    ck_assert_uint_eq(steps, sizeof lines / 64);
    kernel.run(&chase, 1);
    ck_assert_ptr_ne(chase.position, start);
    kernel.run(&chase, steps / (size_t)kernel.steps_per_trip - 1);
    ck_assert_ptr_eq(chase.position, start);

    kernel.run(&chase, 1);
    chase_warm(&chase);
    ck_assert_ptr_eq(chase.position, start);
}
END_TEST

START_TEST(the_streams_and_the_buster_touch_what_they_claim)
{
    static _Alignas(128) char bytes[16 * STREAM_CHUNK_BYTES];

    ck_assert(stream_check(bytes));
    memset(bytes, 1, sizeof bytes);
    ck_assert_uint_eq(buster_walk(bytes, sizeof bytes), sizeof bytes / 64);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_overstated_cache_shows_its_usable_size);
    tcase_add_test(tests, a_latency_of_memory_is_not_believed_of_a_cache);
    tcase_add_test(tests, no_step_or_no_report_gives_no_size);
    tcase_add_test(tests, a_short_curve_reaches_memory_only_if_it_shows_it);
    tcase_add_test(tests, a_crossover_has_to_last);
    tcase_add_test(tests, an_untimed_point_neither_wins_nor_loses);
    tcase_add_test(tests, memory_use_is_capped);
    tcase_add_test(tests, the_chase_visits_every_line_once);
    tcase_add_test(tests, the_streams_and_the_buster_touch_what_they_claim);
}
