#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/table/form_rules.h"
#include "lib/table/form_search.h"
#include "tests/unit/unit.h"

enum { FORMS = 300 };

static const struct form_table_info INFO = {.arch = "x86_64"};

static struct form_entry entry_of(const char *name, struct cost *cost)
{
    return (struct form_entry){.name = name, .costs = cost, .cost_count = 1, .measured_at = 5};
}

/* Form i costs i + 1 thousandths. The step sets the order in which they are added. */
static struct form_table *build(unsigned step, uint32_t error)
{
    struct form_builder builder = {0};
    char name[FORM_SIZE];

    for (unsigned n = 0; n < FORMS; n++) {
        unsigned i = n * step % FORMS;
        struct cost cost = {.value = i + 1, .error = error};
        struct form_entry entry = entry_of(name, &cost);

        text_format(name, sizeof name, "op%u r64, r64", i);
        form_builder_add(&builder, &entry);
    }

    struct form_table *table = form_builder_freeze(&builder, &INFO, NULL);
    form_builder_free(&builder);
    return table;
}

START_TEST(every_form_is_found_whatever_its_case_and_spaces)
{
    struct form_table *table = build(7, 0);
    struct form_entry entry;
    char name[FORM_SIZE];

    for (unsigned i = 0; i < 2 * FORMS; i++) {
        text_format(name, sizeof name, " OP%u\tR64 ,r64", i);
        ck_assert_int_eq(form_table_find(table, name, &entry), i < FORMS);
        ck_assert(i >= FORMS || entry.costs->value == i + 1);
    }
    free(table);
}
END_TEST

START_TEST(the_fingerprint_covers_the_values_alone)
{
    struct form_table *a = build(1, 0);
    struct form_table *b = build(7, 9);
    struct form_builder builder = {0};
    struct form_entry changed = entry_of("op5 r64, r64", &(struct cost){.value = 7});

    struct form_entry each;

    for (size_t i = 0; form_table_at(a, i, &each); i++)
        form_builder_add(&builder, &each);
    form_builder_add(&builder, &changed);

    struct form_table *c = form_builder_freeze(&builder, &INFO, NULL);
    ck_assert_uint_eq(form_table_fingerprint(a), form_table_fingerprint(b));
    ck_assert_uint_ne(form_table_fingerprint(a), form_table_fingerprint(c));
    ck_assert_uint_eq(form_table_count(c), FORMS);
    form_builder_free(&builder);
    free(a);
    free(b);
    free(c);
}
END_TEST

/* A published table is opened without its checksum, so lookups must survive what that would find.
 */
START_TEST(a_damaged_table_fails_its_check_and_is_safe_to_read)
{
    struct form_table *table = build(1, 0);
    size_t size = form_table_size(table);
    uint64_t random = 1;
    struct form_entry entry;
    probed_error error;

    for (unsigned trial = 0; trial < 1000; trial++) {
        uint8_t *byte = (uint8_t *)table + random_next(&random) % (trial % 2 ? size : 400);
        uint8_t flips = 1 + random_next(&random) % UINT8_MAX;

        *byte ^= flips;
        if (form_table_from_bytes(table, size, NULL)) {
            ck_assert(!form_table_check(table, NULL));
            form_table_find(table, "op7 r64, r64", &entry);
            form_table_explain(table, "zzzz", &error);
        }
        *byte ^= flips;
    }
    ck_assert(!form_table_from_bytes(table, size - 8, NULL));
    ck_assert(form_table_from_bytes(table, size, NULL) && form_table_check(table, NULL));
    free(table);
}
END_TEST

enum { FAILURE = 1, NO_READING }; /* in place of a cost */

static const struct {
    struct cost first, others; /* readings after a clean cost of 1000 ± 30 */
    uint32_t value, error;     /* 0 for none */
    bool noisy, keeps_use;
    size_t other_doubts; /* in a table of 2,000 forms */
} histories[] = {
    {{.value = 1050, .error = 30}, {0}, 1000, 30, false, true, 0},
    {{.value = 900, .error = 30}, {0}, 1000, 100, false, true, 0},
    {{.value = 2000, .noisy = true}, {0}, 1000, 30, false, true, 0},
    {{.value = 2000, .error = 30}, {0}, 1000, 30, true, true, 0},
    {{.value = 500, .error = 30}, {0}, 1000, 30, true, true, 0},
    {{.value = 2000, .error = 30}, {.value = 1020, .error = 30}, 1000, 30, false, true, 0},
    {{.value = 2000, .error = 30}, {.value = 2000, .error = 40}, 2000, 40, false, false, 2},
    {{.value = 2000, .error = 30}, {.value = 2000, .error = 40}, 1000, 1000, false, true, 1},
    {{.value = 50000}, {.value = 50000, .error = 40}, 50000, 40, false, false, 0},
    {{.value = 875, .error = 30}, {.value = 875, .error = 20}, 1000, 125, false, true, 0},
    {{.value = 1400, .error = 30}, {.value = 1400, .error = 20}, 1000, 400, false, true, 9},
    {{.value = 600, .error = 30}, {.value = 600, .error = 20}, 600, 20, false, false, 2},
    {{.value = 600, .error = 30}, {.value = 600, .error = 20}, 1000, 400, false, true, 0},
    {{.value = 2000, .error = 30},
     {.value = 2000, .error = 900, .noisy = true},
     1000,
     30,
     true,
     true,
     0},
    {{.value = NO_READING}, {.value = NO_READING}, 1000, 30, false, true, 0},
    {{.value = FAILURE}, {0}, 1000, 30, true, true, 0},
    {{.value = FAILURE}, {.value = FAILURE}, 0, 0, false, false, 0},
};

START_TEST(a_clean_cost_changes_only_if_every_recheck_contradicts_it)
{
    struct cost costs[FORM_RECHECKS + 2][COSTS_MAX] = {
        {{.value = 1000, .error = 30}, {.kind = COST_USE, .value = 250}}};
    struct form_entry known = {.name = "a", .costs = costs[0], .cost_count = 2};

    for (size_t i = 0; i <= (histories[_i].others.value ? FORM_RECHECKS : 0); i++) {
        struct cost *run = costs[i + 1];
        struct form_entry fresh = entry_of("a", run);

        *run = i ? histories[_i].others : histories[_i].first;
        if (run->value <= NO_READING)
            fresh = (struct form_entry){.code = run->value == FAILURE ? GAP_FAILED : GAP_PENDING};
        form_recheck(&known, &fresh, run,
                     form_recheck_rule(i, 1 + histories[_i].other_doubts, 2000));
        known = fresh;
    }
    ck_assert_uint_eq(known.cost_count ? known.costs->value : 0, histories[_i].value);
    ck_assert_uint_eq(known.cost_count ? known.costs->error : 0, histories[_i].error);
    ck_assert(form_is_noisy(&known) == histories[_i].noisy);
    ck_assert(form_is_modelled(&known) == histories[_i].keeps_use);
}
END_TEST

START_TEST(a_provisional_cost_gives_way_to_any_but_a_vaguer_one)
{
    struct cost costs[] = {{.value = 1000, .error = 600, .noisy = true},
                           {.value = 2000, .error = 900, .noisy = true},
                           {.value = 1050}};
    const struct form_entry known = entry_of("a", &costs[0]);
    struct form_entry vaguer = entry_of("a", &costs[1]);
    struct form_entry clean = entry_of("a", &costs[2]);

    form_merge(&known, &vaguer);
    form_merge(&known, &clean);
    ck_assert_uint_eq(vaguer.costs->value, 1000);
    ck_assert_uint_eq(clean.costs->value, 1050);
}
END_TEST

/* JSON has no place for one, so it would break the integrity key. */
START_TEST(a_form_with_costs_keeps_no_reason_for_absence)
{
    const struct cost cost = {.kind = COST_RTHROUGHPUT, .value = 1000};
    struct form_builder builder = {0};
    struct form_entry entry = {
        .name = "nop", .costs = &cost, .cost_count = 1, .message = "one of its kernels failed"};

    form_builder_add(&builder, &entry);
    struct form_table *made = form_builder_freeze(&builder, &(struct form_table_info){0}, NULL);
    ck_assert(form_table_find(made, "nop", &entry));
    ck_assert_str_eq(entry.message, "");
    free(made);
    form_builder_free(&builder);
}
END_TEST

START_TEST(a_use_of_an_unknown_resource_is_skipped)
{
    const struct cost costs[] = {{COST_USE, RESOURCE_COUNT, .value = 700},
                                 {COST_USE, RESOURCE_ALU, .value = 250},
                                 {.kind = COST_RTHROUGHPUT, .value = 1000}};
    struct form_entry entry = {.name = "nop", .costs = costs, .cost_count = COUNT(costs)};
    struct form_builder builder = {0};

    form_builder_add(&builder, &entry);
    struct form_table *made = form_builder_freeze(&builder, &INFO, NULL);
    ck_assert(made && form_table_check(made, NULL) && form_table_find(made, "nop", &entry));
    ck_assert_uint_eq(entry.cost_count, 2);
    ck_assert_uint_eq(form_cost(&entry, COST_RTHROUGHPUT)->value, 1000);
    ck_assert_uint_eq(form_cost(&entry, COST_USE)->value, 250);
    free(made);
    form_builder_free(&builder);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_use_of_an_unknown_resource_is_skipped);
    tcase_add_test(tests, a_form_with_costs_keeps_no_reason_for_absence);
    tcase_add_test(tests, every_form_is_found_whatever_its_case_and_spaces);
    tcase_add_test(tests, the_fingerprint_covers_the_values_alone);
    tcase_add_test(tests, a_damaged_table_fails_its_check_and_is_safe_to_read);
    tcase_add_test(tests, a_provisional_cost_gives_way_to_any_but_a_vaguer_one);
    tcase_add_loop_test(tests, a_clean_cost_changes_only_if_every_recheck_contradicts_it, 0,
                        COUNT(histories));
}
