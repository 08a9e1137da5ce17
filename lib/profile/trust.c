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
    else if (!isfinite(figure->measured_at))
        text_copy(why, MESSAGE_SIZE, "no time of measurement");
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

/* A core can run well above the clock that it was seen at, and hardly above the one it claims. */
static const double TURBO_OVER_SEEN = 1.5, TURBO_OVER_CLAIMED = 1.1;

static bool fits_the_units(const struct table *table, const struct figure *peak,
                           char why[MESSAGE_SIZE])
{
    bool all = text_ends(peak->key, ".peak_all");
    char device[DEVICE_SIZE];
    char key[KEY_SIZE];

    if (!key_swap_ending(key, peak->key, all ? ".peak_all" : ".peak", ".per_cycle"))
        return true;
    key_device(peak->key, device);
    const struct figure *per_cycle = table_figure(table, key);
    const struct figure *seen = table_find(table, "%s.clock.current", device);
    const struct figure *claimed = table_find(table, "%s.clock.max", device);
    const struct figure *cores = table_find(table, "%s.cores.count", device);
    if (!per_cycle || !seen || (all && !cores))
        return true;

    double ghz =
        fmax(TURBO_OVER_SEEN * seen->value, claimed ? TURBO_OVER_CLAIMED * claimed->value : 0);
    double ceiling = (per_cycle->value + per_cycle->error) * ghz * (all ? cores->value : 1);
    text_format(why, MESSAGE_SIZE, "a peak above what the units allow: %g against %.3g from %s",
                peak->value, ceiling, key);
    return peak->value <= ceiling;
}

void trust_audit(struct table *table, struct table *rejected)
{
    char why[MESSAGE_SIZE];

    FIGURES_EACH(figure, table) {
        const struct metric *metric = metric_find(figure->key);

        if (metric && !text_equal(figure->unit, metric->unit)) {
            text_format(why, sizeof why, "wrong unit: \"%s\" for %s", figure->unit, metric->unit);
            reject(rejected, figure, why);
        } else if (!metric) {
            TABLE_MARK(figure);
        }
    }
    table_sweep(table);
    trust_filter(table, &(struct table){0}, rejected);
    FIGURES_EACH(figure, table)
        if (!fits_the_units(table, figure, why))
            reject(rejected, figure, why);
}
