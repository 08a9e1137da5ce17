#include "lib/profile/trust.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/metric.h"

enum bound { AT_LEAST, AT_MOST };

/* The figure with one key ending is bounded by its sibling with another. */
static const struct rule {
    const char *ending;
    enum bound bound;
    const char *other_ending;
    const char *broken;
} rules[] = {
    {".mul.i64.latency", AT_LEAST, ".add.i64.latency", "multiply cheaper than add"},
    {".mul.i32.latency", AT_LEAST, ".add.i32.latency", "multiply cheaper than add"},
    {".l2.latency", AT_LEAST, ".l1d.latency", "L2 faster than L1"},
    {".l3.latency", AT_LEAST, ".l2.latency", "L3 faster than L2"},
    {".rthroughput", AT_MOST, ".latency", "throughput worse than latency"},
};

static bool is_sane(const struct figure *figure, char why[MESSAGE_SIZE])
{
    const struct metric *metric = metric_find(figure->key);

    if (!metric)
        text_copy(why, MESSAGE_SIZE, "no such metric");
    else if (!isfinite(figure->value) || !isfinite(figure->error) || figure->error < 0)
        text_format(why, MESSAGE_SIZE, "not a finite figure: %g with error %g", figure->value,
                    figure->error);
    else if (figure->value < metric->low || figure->value > metric->high)
        text_format(why, MESSAGE_SIZE, "out of range: %g %s is not within %g to %g", figure->value,
                    metric->unit, metric->low, metric->high);
    else
        return true;
    return false;
}

static bool obeys_rules(const struct table *table, const struct table *known,
                        const struct figure *figure, char why[MESSAGE_SIZE])
{
    for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        char key[KEY_SIZE];

        if (!key_swap_ending(key, figure->key, rule->ending, rule->other_ending))
            continue;
        const struct figure *other = table_figure(table, key);
        if (!other && !(other = table_figure(known, key)))
            continue;

        double excess = (figure->value - other->value) * (rule->bound == AT_MOST ? 1 : -1);
        if (excess > figure->error + other->error) {
            text_format(why, MESSAGE_SIZE, "%s: %g against %g for %s", rule->broken, figure->value,
                        other->value, key);
            return false;
        }
    }
    return true;
}

static void reject(struct table *rejected, const struct figure *figure, const char *why)
{
    struct gap gap = {.code = GAP_REJECTED, .group = figure->group};

    text_copy(gap.key, sizeof gap.key, figure->key);
    text_copy(gap.message, sizeof gap.message, why);
    table_put_gap(rejected, &gap);
    table_put_figure(rejected, figure);
}

static void remove_rejected(struct table *table, const struct table *rejected)
{
    FIGURES_EACH(figure, table)
        if (table_figure(rejected, figure->key))
            TABLE_MARK(figure);
    table_sweep(table);
}

void trust_filter(struct table *table, const struct table *known, struct table *rejected)
{
    char why[MESSAGE_SIZE];

    /* Absurd figures go first, so that none of them condemns a sound one. */
    FIGURES_EACH(figure, table)
        if (!is_sane(figure, why))
            reject(rejected, figure, why);
    remove_rejected(table, rejected);

    FIGURES_EACH(figure, table)
        if (!obeys_rules(table, known, figure, why))
            reject(rejected, figure, why);
    remove_rejected(table, rejected);
    table->out_of_memory |= rejected->out_of_memory;
}
