/* What `probectl explain` makes of addresses, branch outcomes and timings, on a made-up chip. */
#include "client/probectl/explain/cause.h"
#include "tests/unit/unit.h"

enum { VALUES = 512 };

static const struct chip_costs CHIP = {
    .ghz = 3,
    .mispredict = 15,
    .usable_bytes = {32 * KIB, MIB, 16 * MIB},
    .curve = {{32 * KIB, 1.5, 150}, {MIB, 5, 80}, {16 * MIB, 20, 25}, {256 * MIB, 100, 10}},
    .curve_count = 4};

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1;
    return *state >> 33;
}

static double miss_rate_with_period(size_t period, uint64_t outcomes)
{
    uint64_t values[VALUES];
    uint64_t state = 1;

    for (size_t i = 0; i < VALUES; i++)
        values[i] = i < period ? next_random(&state) % outcomes : values[i - period];
    return evidence_miss_rate(values, VALUES);
}

START_TEST(a_pattern_is_predicted_and_chance_is_not)
{
    ck_assert_double_eq(miss_rate_with_period(1, 2), 0);
    ck_assert_double_eq(miss_rate_with_period(7, 2), 0);
    ck_assert_double_eq(miss_rate_with_period(150, 2), 0);
    ck_assert_double_eq(miss_rate_with_period(40, 9), 0);
    assert_near(miss_rate_with_period(VALUES, 2), 0.5, 0.15);
    assert_near(miss_rate_with_period(VALUES, 8), 0.875, 0.1);
}
END_TEST

START_TEST(the_gap_between_two_arrays_is_no_part_of_their_size)
{
    uint64_t addresses[VALUES];
    uint64_t state = 1;

    for (size_t i = 0; i < VALUES; i++)
        addresses[i] = (i % 2 << 40) + next_random(&state) % (8 * MIB);
    assert_near(evidence_extent(addresses, VALUES).bytes, 16.0 * MIB, 0.05);
    for (size_t i = 0; i < VALUES; i++)
        addresses[i] = i % 10 * MIB;
    ck_assert_double_eq(evidence_extent(addresses, VALUES).bytes, 10 * 64);
}
END_TEST

START_TEST(one_column_takes_up_only_its_own_lines)
{
    enum { ROW = 65 * 64, ALIGNED_ROW = 8 * KIB };
    uint64_t addresses[VALUES];

    for (size_t i = 0; i < VALUES; i++)
        addresses[i] = 8 + i * ROW;
    assert_near(evidence_column_share(addresses, VALUES, ROW, 64), 1.0 / 65, 1e-9);
    assert_near(evidence_column_share(addresses, VALUES, -ROW, 64), 1.0 / 65, 1e-9);
    addresses[VALUES - 1] += 8;
    ck_assert_double_eq(evidence_column_share(addresses, VALUES, ROW, 64), 1);
    for (size_t i = 0; i < VALUES; i++)
        addresses[i] = i * ALIGNED_ROW;
    ck_assert_double_eq(evidence_column_share(addresses, VALUES, ALIGNED_ROW, 64), 0.5);
}
END_TEST

static struct access_facts walk_through(size_t bytes, int64_t stride, bool is_chained)
{
    uint64_t addresses[VALUES];
    uint64_t state = 1;

    for (size_t i = 0; i < VALUES; i++)
        addresses[i] = (stride ? i * (uint64_t)stride : next_random(&state) * 64) % bytes;
    return (struct access_facts){
        {0, bytes, (double)bytes}, evidence_walk(addresses, VALUES, 64), false, is_chained};
}

static const struct {
    double cycles, measured, mispredictions;
    size_t bytes;
    int64_t stride;
    bool is_chained, has_unseen_branches;
    enum cause cause;
    const char *evidence;
} cases[] = {
    {5, 0, 0, 16 * KIB, 0, true, false, CAUSE_CORE, "the limit is chains"},
    {5, 0, 0, 512 * KIB, 0, true, false, CAUSE_MEMORY,
     "chases pointers through 512 KiB, which has to come from L2"},
    {5, 300, 0, 256 * MIB, 0, true, false, CAUSE_MEMORY, "main memory"},
    {1, 0, 0, 256 * MIB, 32, false, false, CAUSE_MEMORY, "streams"},
    {1.2, 2.4, 0, 256 * MIB, 4, false, false, CAUSE_MEMORY, "streams"},
    {4, 0, 0, 256 * MIB, 1, false, false, CAUSE_CORE, "caches keep up"},
    {1, 0, 0, 8 * MIB, 4096, false, false, CAUSE_MEMORY,
     "strides of 4096 bytes through 8 MiB, which has to come from L3"},
    {1, 1.1, 0, 8 * MIB, 4096, false, false, CAUSE_CORE, "took 1.1 cycles"},
    {2, 0, 0.5, 8 * MIB, 1, false, false, CAUSE_BRANCHES, "0.5 are mispredicted"},
    {200, 0, 0.5, KIB, 1, false, false, CAUSE_CORE, "chains"},
    {2, 150, 0, KIB, 4, false, false, CAUSE_UNKNOWN, "neither memory nor branches"},
    {8, 150, 0, 512 * KIB, 4, false, false, CAUSE_UNKNOWN, "neither memory nor branches"},
    {2, 0, 0, KIB, 4, false, true, CAUSE_UNKNOWN, "could not be watched"},
    {2, 12, 0, KIB, 4, false, true, CAUSE_BRANCHES, "leaves its branches"},
    {0, 0, 0, KIB, 4, false, false, CAUSE_UNKNOWN, "could not be predicted: chains"},
};

START_TEST(each_cause_is_told_from_the_others)
{
    struct loop_facts loop = {
        .cycles = cases[_i].cycles,
        .limit = "chains",
        .iteration_ns = cases[_i].measured / CHIP.ghz,
        .accesses = {walk_through(cases[_i].bytes, cases[_i].stride, cases[_i].is_chained)},
        .access_count = 1,
        .mispredictions = cases[_i].mispredictions,
        .has_unseen_branches = cases[_i].has_unseen_branches};
    struct diagnosis diagnosis;

    cause_diagnose(&CHIP, &loop, &diagnosis);
    assert_contains(diagnosis.evidence, cases[_i].evidence);
    ck_assert_int_eq(diagnosis.cause, cases[_i].cause);
}
END_TEST

START_TEST(with_no_memory_figures_the_core_is_not_blamed)
{
    struct loop_facts loop = {
        .cycles = 5, .accesses = {walk_through(256 * MIB, 0, true)}, .access_count = 1};
    struct diagnosis diagnosis;

    cause_diagnose(&(struct chip_costs){0}, &loop, &diagnosis);
    ck_assert_int_eq(diagnosis.cause, CAUSE_UNKNOWN);
    assert_contains(diagnosis.evidence, "no memory figures");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_pattern_is_predicted_and_chance_is_not);
    tcase_add_test(tests, the_gap_between_two_arrays_is_no_part_of_their_size);
    tcase_add_test(tests, one_column_takes_up_only_its_own_lines);
    tcase_add_loop_test(tests, each_cause_is_told_from_the_others, 0, COUNT(cases));
    tcase_add_test(tests, with_no_memory_figures_the_core_is_not_blamed);
}
