/* From made-up times of a form's kernels to its costs. */
#include "lib/run/evaluate.h"
#include "lib/table/form_table.h"
#include "tests/unit/unit.h"

enum { DESTINATION, SOURCE, FLAGS };

static const struct isa_form FORM = {
    .sample = {.operand_count = 3,
               .operands = {{PLACE_OP1, FILE_GENERAL, .read = true, .written = true},
                            {PLACE_OP1 + 1, FILE_GENERAL, .read = true},
                            {PLACE_FLAGS, FILE_FLAGS, .written = true}}}};

static const struct estimate HELPERS[HELPER_COUNT] = {
    [HELPER_GENERAL_LINK] = {.value = 2}, [HELPER_FROM_FLAGS] = {.value = 1}};

#define THROUGHPUT(time, ...)                       \
    {                                               \
        {.kind = KERNEL_THROUGHPUT}, {__VA_ARGS__}, \
        {                                           \
            .value = (time)                         \
        }                                           \
    }
#define PATH(from, to, time, ...)                                  \
    {                                                              \
        {KERNEL_LATENCY, from, to, .filler = NULL}, {__VA_ARGS__}, \
        {                                                          \
            .value = (time)                                        \
        }                                                          \
    }

static struct cost costs[COSTS_MAX];

#define EVALUATE(kernels)                                                           \
    {                                                                               \
        .costs = costs,                                                             \
        .cost_count = evaluate_form(&FORM, kernels, COUNT(kernels), HELPERS, costs) \
    }

static double value_of(const struct form_entry *entry, enum cost_kind kind)
{
    ck_assert(form_cost(entry, kind));
    return cost_cycles(form_cost(entry, kind)->value);
}

START_TEST(the_latency_is_the_slowest_path_to_the_result_less_its_helpers)
{
    const struct timed_kernel kernels[] = {
        THROUGHPUT(0.341, 0),
        PATH(DESTINATION, DESTINATION, 1.01, 0),
        PATH(SOURCE, DESTINATION, 5.03, .helpers[HELPER_GENERAL_LINK] = 1),
        PATH(SOURCE, FLAGS, 7, .helpers[HELPER_GENERAL_LINK] = 1, .helpers[HELPER_FROM_FLAGS] = 1),
    };
    struct form_entry entry = EVALUATE(kernels);
    struct cost to_flags = {.kind = COST_PATH, .from = PLACE_OP1 + 1, .to = PLACE_FLAGS};

    ck_assert_double_eq(value_of(&entry, COST_RTHROUGHPUT), 0.333);
    ck_assert_double_eq(value_of(&entry, COST_LATENCY), 3);
    ck_assert_uint_eq(form_cost_like(&entry, &to_flags)->value, 4000);
    ck_assert(!form_is_eliminated(&entry) && !form_depends_on_data(&entry));
}
END_TEST

START_TEST(of_several_throughput_kernels_the_fastest_counts)
{
    const struct timed_kernel kernels[] = {THROUGHPUT(0.55, 0), THROUGHPUT(0.505, 0),
                                           THROUGHPUT(1, 0)};
    struct form_entry entry = EVALUATE(kernels);

    ck_assert_double_eq(value_of(&entry, COST_RTHROUGHPUT), 0.5);
}
END_TEST

START_TEST(a_chain_faster_than_any_unit_is_eliminated)
{
    const struct timed_kernel kernels[] = {THROUGHPUT(0.2, 0), PATH(SOURCE, DESTINATION, 0.25, 0)};
    struct form_entry entry = EVALUATE(kernels);

    ck_assert(form_is_eliminated(&entry));
}
END_TEST

START_TEST(an_idiom_is_one_that_beats_its_own_latency)
{
    const struct timed_kernel kernels[] = {
        THROUGHPUT(0.25, 0),
        PATH(SOURCE, DESTINATION, 1, 0),
        {{.kind = KERNEL_SAME_SOURCES}, .cycles.value = _i ? 0.2 : 1}};
    struct form_entry entry = EVALUATE(kernels);

    ck_assert_int_eq(form_cost(&entry, COST_IDIOM_RTHROUGHPUT) != NULL, _i);
}
END_TEST

START_TEST(simple_data_count_only_if_they_change_the_cost)
{
    const struct timed_kernel kernels[] = {
        THROUGHPUT(10, 0),
        {{KERNEL_THROUGHPUT, .simple_data = true}, .cycles.value = _i ? 6 : 10.1}};
    struct form_entry entry = EVALUATE(kernels);

    ck_assert_int_eq(form_depends_on_data(&entry), _i);
}
END_TEST

START_TEST(too_few_chains_make_a_throughput_an_upper_bound)
{
    const struct timed_kernel kernels[] = {THROUGHPUT(1, .chains = _i ? 8 : 12),
                                           PATH(DESTINATION, DESTINATION, 8, 0)};
    struct form_entry entry = EVALUATE(kernels);

    ck_assert_int_eq(form_cost(&entry, COST_RTHROUGHPUT)->error >= 500, _i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_latency_is_the_slowest_path_to_the_result_less_its_helpers);
    tcase_add_test(tests, of_several_throughput_kernels_the_fastest_counts);
    tcase_add_test(tests, a_chain_faster_than_any_unit_is_eliminated);
    tcase_add_loop_test(tests, an_idiom_is_one_that_beats_its_own_latency, 0, 2);
    tcase_add_loop_test(tests, simple_data_count_only_if_they_change_the_cost, 0, 2);
    tcase_add_loop_test(tests, too_few_chains_make_a_throughput_an_upper_bound, 0, 2);
}
