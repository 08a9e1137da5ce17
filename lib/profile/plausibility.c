#include "lib/profile/plausibility.h"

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

/*
 * Cores can hinder each other, as through a shared power limit or a lock in the memory system, but
 * together they do not fall below this share of what one does alone.
 */
static const double ALL_CORES_SHARE = 0.5;

/* A core can run well above the clock that it was seen at, and hardly above the one it claims. */
static const double TURBO_OVER_SEEN = 1.5, TURBO_OVER_CLAIMED = 1.1;

/* Errors are rounded up to two digits. */
static const double ERROR_ROUNDING = 1.1;

/* The figures that one is compared with. */
struct context {
    const struct draft *draft, *known;
};

static const struct figure *find(struct context context, const char *key)
{
    const struct figure *figure = draft_figure(context.draft, key);

    return figure || !context.known ? figure : draft_figure(context.known, key);
}

/* The most that a figure of the same device can be, or 0 if there is none. */
static double upper_bound(struct context context, const char *of_device, const char *name)
{
    char key[KEY_SIZE];

    key_device(of_device, key);
    text_append(key, sizeof key, ".%s", name);
    const struct figure *figure = find(context, key);
    return figure ? figure->value + figure->error : 0;
}

static bool is_sane(struct context context, const struct figure *figure, char why[MESSAGE_SIZE])
{
    const struct metric *metric = metric_find(figure->key);

    (void)context;
    if (!metric)
        text_copy(why, MESSAGE_SIZE, "no such metric");
    else if (!isfinite(figure->value) || !isfinite(figure->error) || figure->error < 0)
        text_format(why, MESSAGE_SIZE, "not a finite figure: %g with error %g", figure->value,
                    figure->error);
    else if (!text_equal(figure->unit, metric->unit))
        text_format(why, MESSAGE_SIZE, "wrong unit: \"%s\" for %s", figure->unit, metric->unit);
    else if (!isfinite(figure->measured_at))
        text_copy(why, MESSAGE_SIZE, "no time of measurement");
    else if (figure->value < metric->low || figure->value > metric->high)
        text_format(why, MESSAGE_SIZE, "out of range: %g %s is not within %g to %g", figure->value,
                    metric->unit, metric->low, metric->high);
    else if (figure->error > ERROR_ROUNDING * metric_error_limit(metric, figure->value))
        text_format(why, MESSAGE_SIZE, "an error larger than the figure: %g with error %g",
                    figure->value, figure->error);
    else
        return true;
    return false;
}

static bool is_in_order(struct context context, const struct figure *figure, char why[MESSAGE_SIZE])
{
    for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        char key[KEY_SIZE];

        if (!key_swap_ending(key, figure->key, rule->ending, rule->other_ending))
            continue;
        const struct figure *other = find(context, key);
        if (!other)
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

static bool keeps_up_with_one_core(struct context context, const struct figure *all,
                                   char why[MESSAGE_SIZE])
{
    char key[KEY_SIZE];
    const struct figure *one =
        key_swap_ending(key, all->key, "_all", "") ? find(context, key) : NULL;

    if (!one || all->value + all->error >= ALL_CORES_SHARE * (one->value - one->error))
        return true;
    text_format(why, MESSAGE_SIZE, "all cores slower than one: %g against %g for %s", all->value,
                one->value, key);
    return false;
}

static bool fits_the_units(struct context context, const struct figure *peak,
                           char why[MESSAGE_SIZE])
{
    bool all = text_ends(peak->key, ".peak_all");
    char key[KEY_SIZE];

    if (!key_swap_ending(key, peak->key, all ? ".peak_all" : ".peak", ".per_cycle"))
        return true;

    double seen_ghz = upper_bound(context, key, "clock.current");
    double ghz = fmax(TURBO_OVER_SEEN * seen_ghz,
                      TURBO_OVER_CLAIMED * upper_bound(context, key, "clock.max"));
    double cores = all ? upper_bound(context, key, "cores.count") : 1;
    double ceiling = upper_bound(context, key, key_rest(key)) * ghz * cores;
    const struct figure *units = find(context, key);

    /* A busy sibling can take more than half of the units, so a noisy count of them bounds nothing.
     */
    if (!units || units->noisy || seen_ghz == 0 || ceiling == 0 ||
        peak->value - peak->error <= ceiling)
        return true;
    text_format(why, MESSAGE_SIZE, "a peak above what the units allow: %g against %.3g from %s",
                peak->value, ceiling, key);
    return false;
}

static void reject(struct draft *rejected, const struct figure *figure, const char *why)
{
    struct gap gap = {.code = GAP_REJECTED, .group = figure->group};

    text_copy(gap.key, sizeof gap.key, figure->key);
    text_copy(gap.message, sizeof gap.message, why);
    draft_put_gap(rejected, &gap);
    draft_put_figure(rejected, figure);
}

static void remove_rejected(struct draft *draft, const struct draft *rejected)
{
    FIGURES_EACH(figure, draft)
        if (draft_figure(rejected, figure->key))
            DRAFT_MARK(figure);
    draft_sweep(draft);
}

/* The surest go first, so that an absurd figure condemns no sound one. */
static bool (*const checks[])(struct context context, const struct figure *figure,
                              char why[MESSAGE_SIZE]) = {is_sane, fits_the_units, is_in_order,
                                                         keeps_up_with_one_core};

void plausibility_filter(struct draft *draft, const struct draft *known, struct draft *rejected)
{
    struct context context = {draft, known};
    char why[MESSAGE_SIZE];

    for (size_t i = 0; i < COUNT(checks); i++) {
        FIGURES_EACH(figure, draft)
            if (!checks[i](context, figure, why))
                reject(rejected, figure, why);
        remove_rejected(draft, rejected);
    }
    draft->out_of_memory |= rejected->out_of_memory;
}
