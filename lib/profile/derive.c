#include "lib/profile/derive.h"

#include <assert.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/metric.h"

/* A latency of 8.1 issue slots still means eight chains: the excess is measurement error. */
static const double CHAINS_SLACK = 0.05;

static double relative_error(const struct figure *figure)
{
    return figure->error / figure->value;
}

/* A derived figure is as old and as noisy as the worse of its two sources. */
static void emit(struct table *out, const char *key, double value, double error,
                 const struct figure *a, const struct figure *b)
{
    const struct metric *metric = metric_find(key);
    struct figure figure = a->measured_at <= b->measured_at ? *a : *b;

    assert(metric && (!metric->stable || (a->stable && b->stable)));
    if (value < metric->low || value > metric->high)
        return;
    text_copy(figure.key, sizeof figure.key, key);
    figure.value = value;
    figure.error = error;
    figure.origin = ORIGIN_DERIVED;
    figure.noisy = a->noisy || b->noisy;
    figure.dissent = 0;
    metric_apply(metric, &figure);
    table_put_figure(out, &figure);
}

static void derive_ratio(const struct table *table, const struct figure *latency, struct table *out)
{
    char device[DEVICE_SIZE];
    char key[KEY_SIZE];

    key_device(latency->key, device);
    const struct figure *add = table_find(table, "%s.add.i64.latency", device);
    if (!add || !key_swap_ending(key, latency->key, ".latency", ".ratio"))
        return;

    double ratio = 100 * latency->value / add->value;
    double error = latency == add ? 0 : hypot(relative_error(latency), relative_error(add));
    emit(out, key, ratio, ratio * error, latency, add);
}

/* Little's law: to keep a unit busy, as many chains as instructions are in flight. */
static void derive_chains(const struct table *table, const struct figure *throughput,
                          struct table *out)
{
    char key[KEY_SIZE];

    key_swap_ending(key, throughput->key, ".rthroughput", ".latency");
    const struct figure *latency = table_figure(table, key);
    if (!latency || !key_swap_ending(key, throughput->key, ".rthroughput", ".chains"))
        return;

    double in_flight = latency->value / throughput->value;
    double error = in_flight * hypot(relative_error(latency), relative_error(throughput));
    emit(out, key, ceil(in_flight * (1 - CHAINS_SLACK)), error, latency, throughput);
}

/* Each rule runs for every CPU figure whose key, less its device, matches. */
static const struct {
    const char *glob;
    void (*derive)(const struct table *table, const struct figure *source, struct table *out);
} rules[] = {
    {"*.?32.latency", derive_ratio},
    {"*.?64.latency", derive_ratio},
    {"*.*.rthroughput", derive_chains},
};

void derive_all(struct table *table)
{
    struct table derived = {0};

    FIGURES_EACH(figure, table)
        if (figure->origin == ORIGIN_DERIVED)
            TABLE_MARK(figure);
    table_sweep(table);

    FIGURES_EACH(figure, table)
        for (size_t i = 0; i < COUNT(rules); i++)
            if (key_in_class(figure->key, "cpu") &&
                key_matches(key_rest(figure->key), rules[i].glob))
                rules[i].derive(table, figure, &derived);
    table_add_all(table, &derived);
    table_free(&derived);
}
