/* The rules that make a parameter from the times of its trial and its baseline. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/learn/learn.h"
#include "lib/timing/cycles.h"

enum rule {
    RULE_NONE,
    RULE_TIME,
    RULE_HALF,
    RULE_SLOT,
    RULE_EXTRA,
    RULE_BYPASS, /* the trial crosses between the units two more times */
    RULE_EXTRA_SLOTS,
    RULE_FUSES,
    RULE_ROUNDS_UP,
    RULE_WAITS,
};

static const enum rule rules[PARAMETER_COUNT] = {
#define PARAMETER(id, name, rule, ...) rule,
#include "lib/table/parameters.def"
};

/* With a branch they make a prime number, which no core issues in whole cycles. */
static const double SLOTS = 12;

/* A branch also costs the front end something, but only a fused pair can take under two slots. */
static const double UNFUSED_SLOTS = 1.85;

/* No multiplication has a latency of less. */
static const double CHAIN_CYCLES = 2.5;

static const double UNCHANGED = 0.04;

static double apply(enum rule rule, double trial, double baseline)
{
    double extra = fmax(0, trial - baseline);
    double exact = baseline / SLOTS * (SLOTS + 1);

    switch (rule) {
    case RULE_HALF:
        return trial / 2;
    case RULE_SLOT:
        return trial / SLOTS;
    case RULE_EXTRA:
        return round(extra);
    case RULE_BYPASS:
        return round(extra) / 2;
    case RULE_EXTRA_SLOTS:
        return round(extra / baseline * SLOTS);
    case RULE_FUSES:
        return extra / baseline * SLOTS < UNFUSED_SLOTS;
    case RULE_ROUNDS_UP:
        return trial > (exact + ceil(exact)) / 2;
    case RULE_WAITS:
        return trial > CHAIN_CYCLES && baseline < CHAIN_CYCLES;
    default:
        return trial;
    }
}

bool learn_parameters(const struct observation *trials, size_t count, struct model *model)
{
    double cycles[PARAMETER_COUNT][2] = {0};

    if (observations_count(trials, count, OBSERVED_CLEAN) < count)
        return false;
    for (const struct observation *each = trials; each < trials + count; each++) {
        int parameter = text_index(each->name, parameter_names, PARAMETER_COUNT);

        if (parameter >= 0)
            cycles[parameter][each->kind == EXPERIMENT_BASELINE] = each->cycles;
    }
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        double value = cycles[parameter][0] > 0
                           ? apply(rules[parameter], cycles[parameter][0], cycles[parameter][1])
                           : 0;

        if (value > 0)
            model->parameters[parameter] = cost_thousandths(cycles_tidy(value));
    }
    if (model->parameters[PARAMETER_ISSUE_SLOT])
        model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE] = model->parameters[PARAMETER_ISSUE_SLOT];
    return true;
}

static void update(uint32_t *figure, uint32_t fresh)
{
    if (fabs((double)fresh - *figure) > UNCHANGED * *figure)
        *figure = fresh;
}

void learn_update(struct model *model, const struct model *fresh)
{
    for (enum width width = 0; width < WIDTH_COUNT; width++)
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            update(&model->rthroughputs[width][resource], fresh->rthroughputs[width][resource]);
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++)
        if (rules[parameter] != RULE_NONE || fresh->parameters[parameter])
            update(&model->parameters[parameter], fresh->parameters[parameter]);
}

static bool recheck(uint32_t known, uint32_t reading, uint32_t *fresh)
{
    if (fabs((double)reading - known) <= COST_SAME_SHARE * known)
        *fresh = known;
    return *fresh != known;
}

bool learn_recheck(const struct model *known, const struct model *reading, struct model *fresh)
{
    bool differs = false;

    for (enum width width = 0; width < WIDTH_COUNT; width++)
        for (enum resource each = 0; each < RESOURCE_COUNT; each++)
            differs |= recheck(known->rthroughputs[width][each], reading->rthroughputs[width][each],
                               &fresh->rthroughputs[width][each]);
    for (enum parameter each = 0; each < PARAMETER_COUNT; each++)
        if (rules[each] != RULE_NONE || fresh->parameters[each])
            differs |= recheck(known->parameters[each], reading->parameters[each],
                               &fresh->parameters[each]);
    return differs;
}
