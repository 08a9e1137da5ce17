/* The check for folded loops, on times that were recorded on PoCL beside two busy loops. */
#include "lib/base/random.h"
#include "lib/probes/gpu/scaling.h"
#include "tests/unit/unit.h"

/* In microseconds, up to the verdict. */
/* clang-format off */
static const struct {
    enum scaling verdict;
    struct scaling_pair pairs[16];
} recordings[] = {
    {SCALING_FLAT, {{1369, 373}, {695, 314}, {416, 385}, {449, 379}, {717, 402}, {385, 411}, {750, 334}, {323, 362},
                    {723, 388}, {346, 775}, {739, 769}, {531, 592}, {737, 339}, {688, 802}, {711, 694}}},
    {SCALING_FLAT, {{312, 302}, {500, 286}, {500, 503}, {478, 495}, {5084, 321}, {371, 292}, {802, 408}, {547, 691},
                    {500, 497}, {477, 304}, {528, 365}, {486, 498}}},
    /* One lucky brief time, which alone would make the loop seem to grow. */
    {SCALING_FLAT, {{581, 264}, {537, 576}, {616, 521}, {493, 500}, {484, 497}, {495, 521}, {482, 494}, {472, 515}}},
    {SCALING_GROWS, {{7684, 781}, {8373, 775}, {10958, 780}, {6128, 756}, {6159, 4351}, {5989, 670}, {11011, 699},
                     {6188, 768}, {6068, 714}, {9984, 747}, {8058, 757}, {9967, 743}, {11120, 778}}},
};
/* clang-format on */

START_TEST(the_verdict_comes_with_the_last_pair)
{
    const struct scaling_pair *pairs = recordings[_i].pairs;
    size_t count = 1;

    for (; pairs[count].full_s > 0; count++)
        ck_assert_int_eq(scaling_judge(pairs, count), SCALING_UNDECIDED);
    ck_assert_int_eq(scaling_judge(pairs, count), recordings[_i].verdict);
}
END_TEST

/* Any of the folded loop's times, whether it had all its trips or not. */
static double draw_folded(uint64_t *seed)
{
    const struct scaling_pair *pair = &recordings[0].pairs[random_next(seed) % 15];

    return random_unit(seed) < 0.5 ? pair->full_s : pair->brief_s;
}

static unsigned count_accepted(double full_extra_us, double brief_extra_us, unsigned tests)
{
    struct scaling_pair pairs[SCALING_PAIRS_MAX];
    uint64_t seed = 1;
    unsigned accepted = 0;

    while (tests--) {
        size_t count = 0;

        do {
            pairs[count].full_s = draw_folded(&seed) + full_extra_us;
            pairs[count++].brief_s = draw_folded(&seed) + brief_extra_us;
        } while (scaling_judge(pairs, count) == SCALING_UNDECIDED);
        accepted += scaling_judge(pairs, count) == SCALING_GROWS;
    }
    return accepted;
}

START_TEST(the_worst_recorded_noise_neither_passes_a_folded_loop_nor_fails_an_honest_one)
{
    ck_assert_uint_eq(count_accepted(0, 0, 10000), 0);
    ck_assert_uint_eq(count_accepted(1600, 200, 10000), 10000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_verdict_comes_with_the_last_pair, 0, COUNT(recordings));
    tcase_add_test(tests,
                   the_worst_recorded_noise_neither_passes_a_folded_loop_nor_fails_an_honest_one);
}
