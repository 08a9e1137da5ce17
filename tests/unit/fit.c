/* The fit, on simulated cores whose ports are known. */
#include "lib/learn/fit.h"

#include <math.h>

#include "lib/base/random.h"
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
enum { SKYLAKE, ZEN_3 = 2, NEOVERSE_V1 = 4 };

/* So many operations for each resource's ports, in so many issue slots. */
struct work {
    double operations[RESOURCE_COUNT];
    double slots;
};

static uint64_t random_state = 1;

static unsigned below(unsigned limit)
{
    return (unsigned)(random_next(&random_state) % limit);
}

/* What the best schedule takes: no set of ports can be quicker than the work confined to it. */
static double true_cycles(const struct core *core, const struct work *work)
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
static double measure(const struct core *core, struct work work)
{
    return true_cycles(core, &work) * (1 + below(16) / 1e3);
}

static struct work with_fillers(struct work work, enum resource resource, double count)
{
    work.operations[resource] += resource == RESOURCE_ISSUE ? 0 : count;
    work.slots += count;
    return work;
}

static struct work one(enum resource resource)
{
    return with_fillers((struct work){0}, resource, 1);
}

static void learn_resources(const struct core *core, struct fit_rates *rates, struct model *model)
{
    double mixed[RESOURCE_COUNT][RESOURCE_COUNT] = {0};
    double *narrow = rates->cycles[WIDTH_NARROW];

    for (enum resource a = 0; a < RESOURCE_COUNT; a++)
        narrow[a] = a == RESOURCE_ISSUE || core->ports[a] ? measure(core, one(a)) : 0;
    for (enum resource a = 0; a < RESOURCE_COUNT; a++)
        for (enum resource b = a + 1; b < RESOURCE_COUNT; b++)
            if (fit_may_be_same(narrow[a], narrow[b]))
                mixed[a][b] = measure(core, with_fillers(one(a), b, 1)) / 2;
    fit_resources(rates, mixed, model);
}

static double learn_use(const struct core *core, const struct fit_rates *rates,
                        const struct model *model, struct work form, enum resource resource)
{
    double rate = rates->cycles[WIDTH_NARROW][resource];
    double learned = cost_cycles(model->rthroughputs[WIDTH_NARROW][resource]);
    double rthroughput = true_cycles(core, &form);
    unsigned count = learned > 0 ? fit_filler_count(rate, rthroughput, resource) : 0;

    if (count == 0)
        return 0;

    double cycles = measure(core, with_fillers(form, resource, count));
    return resource == RESOURCE_ISSUE ? fit_issue_use(learned, rate, count, cycles, rthroughput)
                                      : fit_use(rate, count, cycles, rthroughput, resource);
}

/* Most instructions are one operation. */
static struct work random_form(const struct core *core)
{
    struct work form = {0};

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
    struct fit_rates rates = {0};
    struct model model = {0};
    struct work forms[FORMS];
    double uses[FORMS][RESOURCE_COUNT];
    double mean_error = 0;

    learn_resources(core, &rates, &model);
    for (size_t i = 0; i < FORMS; i++) {
        forms[i] = random_form(core);
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            uses[i][resource] = learn_use(core, &rates, &model, forms[i], resource);
    }
    for (size_t mix = 0; mix < MIXES; mix++) {
        struct work work = {0};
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
    struct work form = with_fillers(one(RESOURCE_MULTIPLY), RESOURCE_LOAD, 1);
    const double expected[RESOURCE_COUNT] = {[RESOURCE_ISSUE] = 2.0 / 6,
                                             [RESOURCE_ALU] = 0.25,
                                             [RESOURCE_SHIFT] = 0.5,
                                             [RESOURCE_MULTIPLY] = 1,
                                             [RESOURCE_LOAD] = 1.0 / 3};
    struct fit_rates rates = {0};
    struct model model = {0};

    learn_resources(core, &rates, &model);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        ck_assert_double_eq_tol(learn_use(core, &rates, &model, form, resource), expected[resource],
                                0.002);
}

START_TEST(fillers_on_the_same_ports_make_one_resource)
{
    static const struct {
        size_t core;
        enum resource resource;
        uint32_t rthroughput;
    } cases[] = {
        {SKYLAKE, RESOURCE_ALU, 0}, /* as many as the issue width */
        {SKYLAKE, RESOURCE_FLOAT_MULTIPLY, 500},
        {SKYLAKE, RESOURCE_FLOAT_ADD, 0},
        {ZEN_3, RESOURCE_FLOAT_ADD, 500},
        {ZEN_3, RESOURCE_SHUFFLE, 500},
        {NEOVERSE_V1, RESOURCE_SHIFT, 0},
        {NEOVERSE_V1, RESOURCE_VECTOR, 250},
        {NEOVERSE_V1, RESOURCE_FLOAT_MULTIPLY, 0},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit_rates rates = {0};
        struct model model = {0};

        learn_resources(&cores[cases[i].core], &rates, &model);
        ck_assert_uint_eq(model.rthroughputs[WIDTH_NARROW][cases[i].resource],
                          cases[i].rthroughput);
    }
}

START_TEST(a_slow_front_end_adds_no_issue_slots)
{
    /* 8 wide, but loops reach 7 or 6.3. One slot among eight fillers, and then five. */
    ck_assert_double_eq(fit_issue_use(0.125, 0.143, 8, 9 * 0.159, 0.5), 0.125);
    ck_assert_double_ge(fit_issue_use(0.125, 0.143, 8, 13 * 0.159, 1), 0.5);
}

START_TEST(trials_give_the_parameters)
{
    bool fuses = _i;
    const double cycles[TRIAL_COUNT] = {
        [TRIAL_FILLERS] = 3.02,
        [TRIAL_COMPARE] = fuses ? 3.28 : 3.51,
        [TRIAL_ARITHMETIC] = 3.53,
        [TRIAL_LOOP] = fuses ? 4.01 : 3.27,
        [TRIAL_PUSH] = 3.77,
        [TRIAL_PUSH_SYNC] = 4.03,
        [TRIAL_LINK] = 2.01,
        [TRIAL_FORWARD_WHOLE] = fuses ? 2.03 : 7.02,
        [TRIAL_SELF_MOVE] = fuses ? 0.26 : 1.01,
    };
    const uint32_t expected[PARAMETER_COUNT] = {
        [PARAMETER_FUSED_COMPARE] = fuses ? 1000 : 0,
        [PARAMETER_LOOP_ROUNDS_UP] = fuses ? 1000 : 0,
        [PARAMETER_STACK_SYNC] = 1000,
        [PARAMETER_FORWARD_WHOLE] = fuses ? 0 : 5000,
        [PARAMETER_SELF_MOVE] = fuses ? 0 : 1000,
    };
    struct model model = {0};

    fit_parameters(cycles, &model);
    ck_assert_uint_eq(model.rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE], 250);
    ck_assert_mem_eq(model.parameters, expected, sizeof expected);
}

/* Golden Cove's trials, in which the branch also slows the front end. */
START_TEST(a_slow_front_end_does_not_hide_fusion)
{
    const double cycles[TRIAL_COUNT] = {[TRIAL_FILLERS] = 2,
                                        [TRIAL_COMPARE] = 2.27,
                                        [TRIAL_ARITHMETIC] = 2.27,
                                        [TRIAL_NO_INDEX] = 2.13,
                                        [TRIAL_INDEX] = 2.45};
    struct model model = {0};

    fit_parameters(cycles, &model);
    ck_assert_uint_eq(model.parameters[PARAMETER_FUSED_COMPARE], 1000);
    ck_assert_uint_eq(model.parameters[PARAMETER_FUSED_ARITHMETIC], 1000);
    ck_assert_uint_eq(model.parameters[PARAMETER_INDEX_SLOTS], 1000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, mixes_that_were_never_timed_are_predicted, 0, COUNT(cores));
    tcase_add_test(tests, a_forms_uses_are_its_operations_that_can_go_nowhere_else);
    tcase_add_test(tests, fillers_on_the_same_ports_make_one_resource);
    tcase_add_test(tests, a_slow_front_end_adds_no_issue_slots);
    tcase_add_test(tests, a_slow_front_end_does_not_hide_fusion);
    tcase_add_loop_test(tests, trials_give_the_parameters, 0, 2);
}
