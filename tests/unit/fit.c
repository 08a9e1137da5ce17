/* The learner, on simulated cores whose ports are known. */
#include <math.h>

#include "lib/base/random.h"
#include "lib/learn/learn.h"
#include "lib/predict/predict.h"
#include "tests/unit/unit.h"

enum { PORTS = 14, OPERATIONS_MAX = 4, FORMS = 40, MIXES = 200, MIX_FORMS = 8 };

/* For each resource, a bit for each port that its filler may use. */
static const struct core {
    unsigned width;
    unsigned ports[RESOURCE_COUNT];
} cores[] = {
/* clang-format off */
#define CORE(width, alu, shift, multiply, vector, fmul, fadd, shuffle, load, store) \
    {width, {[RESOURCE_ALU] = (alu), [RESOURCE_SHIFT] = (shift), [RESOURCE_MULTIPLY] = (multiply), \
             [RESOURCE_VECTOR] = (vector), [RESOURCE_FLOAT_MULTIPLY] = (fmul), \
             [RESOURCE_FLOAT_ADD] = (fadd), [RESOURCE_SHUFFLE] = (shuffle), \
             [RESOURCE_LOAD] = (load), [RESOURCE_STORE] = (store)}}
    CORE(4, 0x063, 0x41, 0x02, 0x023, 0x003, 0x003, 0x020, 0x000c, 0x0010), /* after Skylake */
    CORE(6, 0x463, 0x41, 0x02, 0x023, 0x003, 0x022, 0x022, 0x080c, 0x0210), /* Golden Cove */
    CORE(6, 0x00f, 0x06, 0x02, 0x0f0, 0x030, 0x0c0, 0x060, 0x0700, 0x1800), /* Zen 3 */
    CORE(4, 0x007, 0x07, 0x04, 0x018, 0x018, 0x018, 0x018, 0x0060, 0x0060), /* Neoverse N1 */
    CORE(8, 0x00f, 0x0f, 0x0c, 0x0f0, 0x0f0, 0x0f0, 0x0f0, 0x0700, 0x0300), /* Neoverse V1 */
    CORE(8, 0x03f, 0x3f, 0x30, 0x3c0, 0x3c0, 0x3c0, 0x3c0, 0x1c00, 0x3000), /* Apple Firestorm */
    /* clang-format on */
};
enum { ZEN_3 = 2 };

/* So many operations for each resource's ports, in so many issue slots. */
struct job {
    double operations[RESOURCE_COUNT];
    double slots;
};

static uint64_t random_state = 1;

static unsigned below(unsigned limit)
{
    return (unsigned)(random_next(&random_state) % limit);
}

/* What the best schedule takes: no set of ports can be quicker than the work confined to it. */
static double true_cycles(const struct core *core, const struct job *work)
{
    double cycles = work->slots / core->width;

    for (unsigned set = 1; set < 1U << PORTS; set++) {
        double confined = 0;

        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            confined += core->ports[resource] & ~set ? 0 : work->operations[resource];
        cycles = fmax(cycles, confined / __builtin_popcount(set));
    }
    return cycles;
}

/* Up to 1.5% slower, as a real scheduler and a loop's branch make it. */
static double measure(const struct core *core, struct job work)
{
    return true_cycles(core, &work) * (1 + below(16) / 1e3);
}

static struct job with_fillers(struct job work, enum resource resource, double count)
{
    work.operations[resource] += resource == RESOURCE_ISSUE ? 0 : count;
    work.slots += count;
    return work;
}

static struct job one(enum resource resource)
{
    return with_fillers((struct job){0}, resource, 1);
}

/* A board's, since every build can decode its code. */
static struct form_table *make_table(const struct model *model)
{
    const struct cost costs[] = {{.kind = COST_RTHROUGHPUT, .value = 1000},
                                 {COST_USE, RESOURCE_MULTIPLY, .value = 1000}};
    struct form_builder builder = {0};

    form_builder_add(
        &builder,
        &(struct form_entry){.name = "mul x, x, x", .costs = costs, .cost_count = COUNT(costs)});

    struct form_table *table = form_builder_freeze(
        &builder, &(struct form_table_info){.arch = "aarch64", .model = *model}, NULL);
    form_builder_free(&builder);
    return table;
}

static void learn_resources(const struct core *core, struct rates *rates, struct model *model)
{
    struct form_table *table = make_table(model);
    struct observation fillers[RESOURCE_COUNT];
    size_t count = 0;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (resource == RESOURCE_ISSUE || core->ports[resource])
            fillers[count++] = (struct observation){.name = "",
                                                    .cycles = (float)measure(core, one(resource)),
                                                    .state = OBSERVED_CLEAN,
                                                    .resource = resource};
    ck_assert(learn_rates(fillers, count, table, rates, model));
    free(table);
}

static struct observation mix_of(enum resource resource, unsigned filler_count, double cycles)
{
    return (struct observation){.kind = EXPERIMENT_MIX,
                                .state = OBSERVED_CLEAN,
                                .cycles = (float)cycles,
                                .resource = resource,
                                .filler_count = (uint8_t)filler_count};
}

/* With no value and no error if the form has none. */
static struct cost use_of(const struct form_entry *entry, enum resource resource)
{
    const struct cost *use =
        form_cost_like(entry, &(struct cost){.kind = COST_USE, .from = resource});

    return use ? *use : (struct cost){0};
}

static void learn_form(const struct core *core, const struct rates *rates,
                       const struct model *model, struct job form, double uses[RESOURCE_COUNT])
{
    double rthroughput = true_cycles(core, &form);
    struct form_entry entry = {.costs = &(struct cost){.value = cost_thousandths(rthroughput)},
                               .cost_count = 1};
    struct observation mixes[RESOURCE_COUNT];
    struct cost costs[COSTS_MAX];
    size_t count = 0;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        unsigned fillers =
            learn_filler_count(rates->cycles[WIDTH_NARROW][resource], rthroughput, resource);

        if (fillers > 0)
            mixes[count++] =
                mix_of(resource, fillers, measure(core, with_fillers(form, resource, fillers)));
    }
    ck_assert(learn_uses(mixes, count, rates, model, &entry, costs));
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        uses[resource] = cost_cycles(use_of(&entry, resource).value);
}

/* Most instructions are one operation. */
static struct job random_form(const struct core *core)
{
    struct job form = {0};

    for (unsigned left = below(2) ? 1 : 1 + below(OPERATIONS_MAX); left > 0;) {
        enum resource resource = below(RESOURCE_COUNT);

        if (core->ports[resource]) {
            form = with_fillers(form, resource, 1);
            left--;
        }
    }
    return form;
}

START_TEST(mixes_that_were_never_timed_are_predicted)
{
    const struct core *core = &cores[_i];
    struct rates rates = {0};
    struct model model = {0};
    struct job forms[FORMS];
    double uses[FORMS][RESOURCE_COUNT];
    double mean_error = 0;

    learn_resources(core, &rates, &model);
    for (size_t i = 0; i < FORMS; i++) {
        forms[i] = random_form(core);
        learn_form(core, &rates, &model, forms[i], uses[i]);
    }
    for (size_t mix = 0; mix < MIXES; mix++) {
        struct job work = {0};
        double loads[RESOURCE_COUNT] = {0};
        double predicted = 0;

        for (unsigned left = 2 + below(MIX_FORMS); left > 0; left--) {
            size_t i = below(FORMS);

            work.slots += forms[i].slots;
            for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
                work.operations[resource] += forms[i].operations[resource];
                predicted = fmax(predicted, loads[resource] += uses[i][resource]);
            }
        }
        mean_error += fabs(predicted / true_cycles(core, &work) - 1) / MIXES;
    }
    ck_assert_double_lt(mean_error, 0.03);
}

START_TEST(a_forms_uses_are_its_operations_that_can_go_nowhere_else)
{
    const struct core *core = &cores[ZEN_3];
    struct job form = with_fillers(one(RESOURCE_MULTIPLY), RESOURCE_LOAD, 1);
    const double expected[RESOURCE_COUNT] = {[RESOURCE_ISSUE] = 2.0 / 6,
                                             [RESOURCE_ALU] = 0.25,
                                             [RESOURCE_SHIFT] = 0.5,
                                             [RESOURCE_MULTIPLY] = 1,
                                             [RESOURCE_LOAD] = 1.0 / 3};
    struct rates rates = {0};
    struct model model = {0};
    double uses[RESOURCE_COUNT];

    learn_resources(core, &rates, &model);
    learn_form(core, &rates, &model, form, uses);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        ck_assert_double_eq_tol(uses[resource], expected[resource], 0.002);
}

/* 8 wide, but its loops of fillers reach only 7. */
static const struct rates RATES = {{{[RESOURCE_ISSUE] = 0.143, [RESOURCE_ALU] = 0.25}}};
static const struct model WIDE_CORE = {.rthroughputs = {{[RESOURCE_ISSUE] = 125}}};

static struct cost learn_from_mix(struct observation mix, uint32_t rthroughput)
{
    struct form_entry entry = {.costs = &(struct cost){.value = rthroughput}, .cost_count = 1};
    struct cost costs[COSTS_MAX];

    ck_assert(learn_uses(&mix, 1, &RATES, &WIDE_CORE, &entry, costs));
    return use_of(&entry, mix.resource);
}

START_TEST(a_slow_front_end_adds_no_issue_slots)
{
    /* With the form, loops reach only 6.3. One slot among eight fillers, and then five. */
    ck_assert_uint_eq(learn_from_mix(mix_of(RESOURCE_ISSUE, 8, 9 * 0.159), 500).value, 125);
    ck_assert_uint_ge(learn_from_mix(mix_of(RESOURCE_ISSUE, 8, 13 * 0.159), 1000).value, 500);
}

START_TEST(a_failed_mix_is_not_a_clean_use_of_0)
{
    struct observation mix = mix_of(RESOURCE_ALU, 24, 24 * 0.25);
    struct cost none = learn_from_mix(mix, 2000);

    mix.state = OBSERVED_FAILED;

    struct cost unknown = learn_from_mix(mix, 2000);
    ck_assert_uint_eq(none.value + none.error, 0);
    ck_assert_uint_eq(unknown.value, 0);
    ck_assert_uint_eq(unknown.error, 2000);
}

struct trial {
    enum parameter parameter;
    float cycles[2]; /* and of any baseline */
    uint32_t expected;
};

static const struct trial trials[] = {
    {PARAMETER_ISSUE_SLOT, {3.02F}, 250},
    {PARAMETER_FUSED_COMPARE, {3.28F, 3.02F}, 1000},
    {PARAMETER_FUSED_COMPARE, {3.51F, 3.02F}, 0},
    {PARAMETER_LOOP_ROUNDS_UP, {4.01F, 3.02F}, 1000},
    {PARAMETER_LOOP_ROUNDS_UP, {3.27F, 3.02F}, 0},
    {PARAMETER_STACK_SYNC, {4.03F, 3.77F}, 1000},
    {PARAMETER_FORWARD_WHOLE, {2.03F, 2.01F}, 0},
    {PARAMETER_FORWARD_WHOLE, {7.02F, 2.01F}, 5000},
    {PARAMETER_FORWARD_CROSSING, {16.1F}, 8000},
    {PARAMETER_BYPASS_INTEGER, {12.1F, 10.02F}, 1000},
    {PARAMETER_SSE_MERGES, {4.01F, 0.76F}, 1000},
    {PARAMETER_SSE_MERGES, {140, 140}, 0},
    /* Golden Cove's, in which the branch also slows the front end. */
    {PARAMETER_FUSED_ARITHMETIC, {2.27F, 2}, 1000},
    {PARAMETER_INDEX_SLOTS, {2.3F, 2.13F}, 1000},
};

START_TEST(trials_give_the_parameters)
{
    const struct trial *trial = &trials[_i];
    struct observation observations[2];
    struct model model = {0};

    for (size_t i = 0; i < 2; i++)
        observations[i] = (struct observation){.name = parameter_names[trial->parameter],
                                               .cycles = trial->cycles[i],
                                               .kind = i ? EXPERIMENT_BASELINE : EXPERIMENT_TRIAL,
                                               .state = OBSERVED_CLEAN};
    ck_assert(learn_parameters(observations, 1 + (trial->cycles[1] > 0), &model));
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++)
        ck_assert_uint_eq(model.parameters[parameter],
                          parameter == trial->parameter ? trial->expected : 0);
}

enum { LOOPS = 3200, MULTIPLIES_MAX = 8 };

static const uint8_t MULTIPLY[] = {0x20, 0x7c, 0x02, 0x9b}; /* mul x0, x1, x2 */

/* Blocks of multiplications that take `factor` times their bound, and up to `spread` times that. */
static enum verdict learn_from_loops(struct model *model, double factor, double spread,
                                     enum observed state)
{
    static struct observation loops[LOOPS];
    static uint8_t code[MULTIPLIES_MAX][sizeof MULTIPLY];
    struct form_table *table = make_table(model);

    for (size_t i = 0; i < MULTIPLIES_MAX; i++)
        memcpy(code[i], MULTIPLY, sizeof MULTIPLY);
    for (size_t i = 0; i < LOOPS; i++) {
        unsigned count = 1 + below(MULTIPLIES_MAX);

        loops[i] = (struct observation){
            .code = (const uint8_t *)code,
            .size = (uint16_t)(count * sizeof MULTIPLY),
            .cycles = (float)(count * factor * pow(spread, random_unit(&random_state))),
            .kind = EXPERIMENT_LOOP,
            .state = state};
    }

    enum verdict verdict = learn_correction(loops, LOOPS, table, model);
    free(table);
    return verdict;
}

static double predict_multiply(const struct model *model)
{
    struct form_table *table = make_table(model);
    struct prediction prediction;

    ck_assert(predict(table, MULTIPLY, sizeof MULTIPLY, &prediction, NULL));
    predict_free(&prediction);
    free(table);
    return prediction.cycles;
}

START_TEST(noisy_observations_settle_nothing)
{
    struct observation noisy = {.name = "fetch", .cycles = 3, .resource = RESOURCE_ALU};
    const struct cost cost = {.value = 1000};
    struct form_entry entry = {.costs = &cost, .cost_count = 1};
    struct form_table *table = make_table(&WIDE_CORE);
    struct model model = WIDE_CORE;
    struct cost costs[COSTS_MAX];
    struct rates rates;

    ck_assert(!learn_rates(&noisy, 1, table, &rates, &model));
    ck_assert(!learn_parameters(&noisy, 1, &model));
    ck_assert(!learn_uses(&noisy, 1, &RATES, &model, &entry, costs));
    ck_assert(entry.costs == &cost && entry.cost_count == 1);
    ck_assert_int_eq(learn_from_loops(&model, 1.5, 1, OBSERVED_NOISY), VERDICT_TOO_FEW);
    ck_assert_uint_eq(model_hash(0, &model), model_hash(0, &WIDE_CORE));
    free(table);
}

START_TEST(a_model_that_fails_its_check_has_no_weights_and_is_not_current)
{
    struct model model = WIDE_CORE;

    ck_assert_int_eq(learn_from_loops(&model, 1, 4, OBSERVED_CLEAN), VERDICT_FAILED);
    ck_assert(!model_is_fitted(&model) && !model_is_current(&model));
    ck_assert_double_gt(model_parameter(&model, PARAMETER_MEAN_ERROR), 0.15);
    for (enum demand demand = 0; demand < DEMAND_COUNT; demand++)
        ck_assert(!model_has_weights(&model, demand));
}

START_TEST(a_good_model_is_kept_until_clean_loops_contradict_it)
{
    struct model model = WIDE_CORE;

    ck_assert_int_eq(learn_from_loops(&model, 1.1, 1.04, OBSERVED_CLEAN), VERDICT_PASSED);
    ck_assert(model_is_current(&model));
    assert_near(predict_multiply(&model), 1.12, 0.02);

    uint64_t hash = model_hash(0, &model);
    ck_assert_int_eq(learn_from_loops(&model, 1.1, 1.04, OBSERVED_CLEAN), VERDICT_PASSED);
    ck_assert_uint_eq(model_hash(0, &model), hash);
    ck_assert_int_eq(learn_from_loops(&model, 1.5, 4, OBSERVED_CLEAN), VERDICT_FAILED);
    ck_assert_uint_eq(model_hash(0, &model), hash);
    ck_assert_int_eq(learn_from_loops(&model, 1.35, 1.04, OBSERVED_CLEAN), VERDICT_PASSED);
    assert_near(predict_multiply(&model), 1.38, 0.02);
}

START_TEST(a_resource_that_loops_beat_is_no_longer_a_full_bound)
{
    struct model model = WIDE_CORE;

    ck_assert_int_eq(learn_from_loops(&model, 1, 1.04, OBSERVED_CLEAN), VERDICT_PASSED);
    ck_assert(!model_has_weights(&model, DEMAND_SLACK));
    ck_assert_int_eq(learn_from_loops(&model, 0.55, 1.04, OBSERVED_CLEAN), VERDICT_PASSED);
    ck_assert_double_eq_tol(model.weights[DEMAND_SLACK][RESOURCE_MULTIPLY], 450, 5);
    assert_near(predict_multiply(&model), 0.56, 0.03);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, mixes_that_were_never_timed_are_predicted, 0, COUNT(cores));
    tcase_add_test(tests, a_forms_uses_are_its_operations_that_can_go_nowhere_else);
    tcase_add_test(tests, a_slow_front_end_adds_no_issue_slots);
    tcase_add_test(tests, a_failed_mix_is_not_a_clean_use_of_0);
    tcase_add_loop_test(tests, trials_give_the_parameters, 0, COUNT(trials));
    tcase_add_test(tests, noisy_observations_settle_nothing);
    tcase_add_test(tests, a_model_that_fails_its_check_has_no_weights_and_is_not_current);
    tcase_add_test(tests, a_good_model_is_kept_until_clean_loops_contradict_it);
    tcase_add_test(tests, a_resource_that_loops_beat_is_no_longer_a_full_bound);
}
