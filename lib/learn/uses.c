/* The resources, and each form's use of them. */
#include <math.h>

#include "lib/learn/learn.h"
#include "lib/timing/cycles.h"

/*
 * Operations that can use a wider set of units need room beside the fillers. Where the resource is
 * two thirds of that set, the fillers must take three times as long as the form.
 */
static const double FILLER_TIME_FACTOR = 3, ISSUE_TIME_FACTOR = 2;
enum { FILLERS_FEWEST = 6, FILLERS_MOST = 192 };

/* For a slower form, the noise in so many fillers would exceed its use of most resources. */
static const double SLOW_CYCLES = 16;

/* Real schedulers sometimes choose a busy unit, so counts err upwards more than downwards. */
static const double ROUNDS_UP_FROM = 0.6;

static const double SAME_RATE = 0.1, NEAR_WHOLE = 0.045;

unsigned learn_filler_count(double filler_cycles, double rthroughput, enum resource resource)
{
    bool always = resource == RESOURCE_ISSUE;
    double count = (always ? ISSUE_TIME_FACTOR : FILLER_TIME_FACTOR) * rthroughput / filler_cycles;

    if (filler_cycles == 0 ||
        (!always && (rthroughput < filler_cycles * (1 - 2 * SAME_RATE) ||
                     (rthroughput > SLOW_CYCLES && resource != RESOURCE_DIVIDE))))
        return 0;

    /* Even, since a filler may be two instructions in turn. */
    return 2 * (unsigned)ceil(fmin(FILLERS_MOST, fmax(FILLERS_FEWEST, count)) / 2 - 0.01);
}

static double fit_use(double filler_cycles, unsigned count, double cycles, double rthroughput,
                      enum resource resource)
{
    double operations = cycles / filler_cycles - count;
    double whole = fmax(0, floor(operations + 1 - ROUNDS_UP_FROM));

    /* A divider is held for as long as each operation needs. */
    if (resource == RESOURCE_DIVIDE && operations >= 1 - ROUNDS_UP_FROM)
        return rthroughput;
    return fmin(whole * cycles_tidy(filler_cycles), rthroughput);
}

static double fit_issue_use(double slot_cycles, double filler_cycles, unsigned count, double cycles,
                            double rthroughput)
{
    /* A front end that holds back the fillers loses from nothing to twice as much on other code. */
    double slowest_slot = slot_cycles + 2 * fmax(0, filler_cycles - slot_cycles);
    double slots = floor(cycles / slowest_slot - count + 1 - ROUNDS_UP_FROM);
    double most = floor(rthroughput / slot_cycles * (1 + NEAR_WHOLE));

    return fmin(fmax(1, fmin(slots, most)) * slot_cycles, rthroughput);
}

static uint32_t load_latency(const struct form_table *table, const char *form)
{
    const struct cost path = {.kind = COST_PATH, .from = PLACE_ADDRESS, .to = PLACE_OP1};
    struct form_entry entry;
    const struct cost *cost =
        form_table_find(table, form, &entry) ? form_cost_like(&entry, &path) : NULL;

    return cost ? cost->value : 0;
}

bool learn_rates(const struct observation *fillers, size_t count, const struct form_table *table,
                 struct rates *rates, struct model *model)
{
    if (observations_count(fillers, count, OBSERVED_CLEAN) < count)
        return false;
    *rates = (struct rates){0};
    for (const struct observation *each = fillers; each < fillers + count; each++) {
        bool is_narrow = each->width == WIDTH_NARROW;

        rates->cycles[each->width][each->resource] = each->cycles;
        model->rthroughputs[each->width][each->resource] =
            cost_thousandths(cycles_tidy(each->cycles));
        if (is_narrow && each->resource == RESOURCE_LOAD)
            model->parameters[PARAMETER_LOAD] = load_latency(table, each->name);
        if (is_narrow && each->resource == RESOURCE_VECTOR_LOAD)
            model->parameters[PARAMETER_VECTOR_LOAD] = load_latency(table, each->name);
    }
    return true;
}

/* All that a failed mix shows is that the use is no more than the form's whole time. */
static struct cost fit_mix(const struct observation *mix, const struct rates *rates,
                           double slot_cycles, double rthroughput)
{
    double rate = rates->cycles[mix->width][mix->resource];
    bool failed = mix->state == OBSERVED_FAILED;
    double use =
        mix->resource == RESOURCE_ISSUE ? fit_issue_use(slot_cycles, rate, mix->filler_count,
                                                        failed ? 0 : mix->cycles, rthroughput)
        : failed                        ? 0
                 : fit_use(rate, mix->filler_count, mix->cycles, rthroughput, mix->resource);

    return (struct cost){.kind = COST_USE,
                         .from = mix->resource,
                         .value = cost_thousandths(use),
                         .error = cost_thousandths(failed ? rthroughput : fmin(use, rate) / 4)};
}

bool learn_uses(const struct observation *mixes, size_t count, const struct rates *rates,
                const struct model *model, struct form_entry *entry, struct cost costs[COSTS_MAX])
{
    double slot_cycles = cost_cycles(model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE]);
    double rthroughput = cost_cycles(form_cost(entry, COST_RTHROUGHPUT)->value);
    double one_slot = fmin(slot_cycles, rthroughput);
    struct cost uses[RESOURCE_COUNT] = {{COST_USE, RESOURCE_ISSUE, 0, false,
                                         cost_thousandths(one_slot),
                                         cost_thousandths(one_slot / 4)}};
    size_t kept = 0;

    if (observations_count(mixes, count, OBSERVED_NOISY) > 0)
        return false;
    for (const struct observation *mix = mixes; mix < mixes + count; mix++)
        uses[mix->resource] = fit_mix(mix, rates, slot_cycles, rthroughput);
    for (size_t i = 0; i < entry->cost_count && kept < COSTS_MAX - RESOURCE_COUNT; i++)
        if (entry->costs[i].kind != COST_USE)
            costs[kept++] = entry->costs[i];
    for (const struct cost *use = uses; use < uses + RESOURCE_COUNT; use++) {
        const struct cost *old = form_cost_like(entry, use);

        if (use->error == 0)
            continue;
        costs[kept] = old && costs_agree(old, use) && old->error <= old->value ? *old : *use;
        costs[kept++].noisy = false;
    }
    entry->costs = costs;
    entry->cost_count = kept;
    return true;
}
