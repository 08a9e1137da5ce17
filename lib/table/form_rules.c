#include "lib/table/form_rules.h"

#include <math.h>
#include <string.h>

/* No core issues 32 instructions a cycle, and none that programs use takes a third of a ms. */
static const double RTHROUGHPUT_MIN = 1.0 / 32, CYCLES_MAX = 1e6;

/* An upper bound has an error as large as its value, and a cost of 0 still has a small one. */
static const double ERROR_SLACK_CYCLES = 8;

/* Beyond these factors the old cost was wrong. A disturbance only slows, so less is believed of
 * that. */
static const double VARYING_FASTER_MAX = 1.45, VARYING_SLOWER_MAX = 1.9;

/* Each run finds a few forms with two speeds. A table that is wrong is wrong in more than that. */
static const double VARYING_FORMS_SHARE = 0.001;

/* A path through memory may take a cycle or a thousand, by where the store happens to wait. */
static bool is_error_plausible(const struct cost *cost)
{
    return cost_cycles(cost->error) <=
           (cost->kind == COST_PATH ? CYCLES_MAX : cost_cycles(cost->value) + ERROR_SLACK_CYCLES);
}

bool form_is_plausible(const struct form_entry *entry, probed_error *error)
{
    if (entry->cost_count > 0 && !form_cost(entry, COST_RTHROUGHPUT))
        return FAIL(error, PROBED_ERROR_DAMAGED, "it has costs, and no rthroughput among them");
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++) {
        double value = cost_cycles(cost->value);
        bool is_rate = cost->kind == COST_RTHROUGHPUT || cost->kind == COST_IDIOM_RTHROUGHPUT ||
                       cost->kind == COST_SIMPLE_RTHROUGHPUT;
        char label[COST_LABEL_SIZE];

        if (value > CYCLES_MAX || (is_rate && value < RTHROUGHPUT_MIN)) {
            cost_label(cost, label);
            return FAIL(error, PROBED_ERROR_DAMAGED, "%s is %g cycles, which no core takes", label,
                        value);
        }
        if (!is_error_plausible(cost)) {
            cost_label(cost, label);
            return FAIL(error, PROBED_ERROR_DAMAGED, "the error of %s is larger than its value",
                        label);
        }
    }
    return true;
}

static void keep_in_doubt(const struct form_entry *known, struct form_entry *fresh,
                          struct cost *costs)
{
    *fresh = *known;
    fresh->costs = costs;
    for (size_t i = 0; i < known->cost_count; i++) {
        costs[i] = known->costs[i];
        costs[i].noisy |= costs[i].kind == COST_RTHROUGHPUT;
    }
}

static bool is_vaguer(const struct form_entry *fresh, const struct form_entry *known)
{
    const struct cost *cost = form_cost(fresh, COST_RTHROUGHPUT);
    const struct cost *old = form_cost(known, COST_RTHROUGHPUT);

    return cost && old && cost->error > old->error;
}

void form_merge(const struct form_entry *known, struct form_entry *fresh)
{
    if (known->cost_count > 0 &&
        (fresh->cost_count == 0 ? fresh->code == GAP_PENDING
                                : form_is_noisy(fresh) && is_vaguer(fresh, known)))
        *fresh = *known;
}

static uint32_t distance(const struct cost *a, const struct cost *b)
{
    return a->value > b->value ? a->value - b->value : b->value - a->value;
}

static bool confirms(const struct cost *old, const struct cost *cost)
{
    if (!old)
        return false;

    /* A cost that was only in doubt is as exact as a clean one. A provisional one is not. */
    double near = COST_SAME_SHARE * old->value;
    bool is_vague = old->noisy && old->error > fmax(near + 1, 2.0 * cost->error);
    return distance(old, cost) <= near || (!is_vague && costs_agree(old, cost));
}

/* Some costs depend on the memory system or on where data lies. Both readings are then true. */
static bool varies(const struct cost *old, const struct cost *cost)
{
    return confirms(old, cost) ||
           (old && old->error < old->value / 2 && cost->value * VARYING_FASTER_MAX >= old->value &&
            cost->value <= old->value * VARYING_SLOWER_MAX);
}

typedef bool match_fn(const struct cost *old, const struct cost *cost);

static bool matches_all(const struct form_entry *known, const struct form_entry *fresh,
                        match_fn *matches)
{
    size_t count = 0;

    for (size_t i = 0; i < fresh->cost_count; i++)
        if (!matches(form_cost_like(known, &fresh->costs[i]), &fresh->costs[i]))
            return false;
    for (size_t i = 0; i < known->cost_count; i++)
        count += known->costs[i].kind != COST_USE;
    return count == fresh->cost_count;
}

static void keep_confirmed(const struct form_entry *known, struct form_entry *fresh,
                           struct cost *costs)
{
    bool unchanged = matches_all(known, fresh, varies);

    for (struct cost *cost = costs; cost < costs + fresh->cost_count; cost++) {
        const struct cost *old = form_cost_like(known, cost);

        if (!varies(old, cost))
            continue;
        cost->error = old->noisy && old->error > 2 * cost->error ? distance(old, cost) + cost->error
                      : costs_agree(old, cost)                   ? old->error
                                                                 : distance(old, cost);
        cost->value = old->value;
    }
    for (const struct cost *old = known->costs; old < known->costs + known->cost_count; old++) {
        if (old->kind == COST_USE && fresh->cost_count < COSTS_MAX) {
            costs[fresh->cost_count] = *old;
            costs[fresh->cost_count++].noisy |= !unchanged;
        }
    }
}

/* False, with nothing changed, if no plausible error reaches the new readings. */
static bool cover(const struct form_entry *known, struct form_entry *fresh, struct cost *costs)
{
    struct cost covering[COSTS_MAX];

    for (size_t i = 0; i < known->cost_count; i++) {
        const struct cost *reading = form_cost_like(fresh, &known->costs[i]);
        struct cost *cost = &covering[i];

        *cost = known->costs[i];
        cost->noisy &= cost->kind == COST_USE;
        if (reading && !costs_agree(cost, reading))
            cost->error = distance(cost, reading);
        if (!is_error_plausible(cost))
            return false;
    }
    fresh->cost_count = known->cost_count;
    memcpy(costs, covering, known->cost_count * sizeof *costs);
    return true;
}

enum recheck form_recheck_rule(size_t round, size_t in_doubt, size_t form_count)
{
    if (round < FORM_RECHECKS)
        return round == FORM_RECHECKS - 1 ? RECHECK_COVER_NEAR : RECHECK_DOUBT;
    return (double)in_doubt <= VARYING_FORMS_SHARE * (double)form_count ? RECHECK_COVER
                                                                        : RECHECK_REPLACE;
}

void form_recheck(const struct form_entry *known, struct form_entry *fresh, struct cost *costs,
                  enum recheck rule)
{
    if (fresh->cost_count == 0 && fresh->code == GAP_UNSUPPORTED)
        return;
    if (fresh->cost_count == 0 ? fresh->code == GAP_PENDING : form_is_noisy(fresh))
        *fresh = *known;
    else if (rule < RECHECK_COVER &&
             !matches_all(known, fresh, rule == RECHECK_DOUBT ? confirms : varies))
        keep_in_doubt(known, fresh, costs);
    else if (fresh->cost_count > 0 && (rule != RECHECK_COVER || !cover(known, fresh, costs)))
        keep_confirmed(known, fresh, costs);
}

/* A clock that was set back must not make the old costs look new. */
struct form_table *form_table_outdate(const struct form_table *table, double now,
                                      probed_error *error)
{
    struct form_table_info info = *form_table_info(table);
    struct form_entry entry;

    info.started_at = fmax(now, info.model.measured_at + 1e-3);
    for (size_t i = 0; form_table_at(table, i, &entry); i++)
        info.started_at = fmax(info.started_at, entry.measured_at + 1e-3);
    info.settled = false;
    return form_table_copy(table, &info, error);
}

bool form_is_settled(const struct form_entry *entry, const struct form_table_info *info)
{
    if (entry->cost_count == 0)
        return entry->code != GAP_PENDING;
    return !form_is_noisy(entry) && entry->measured_at >= info->started_at;
}
