#include "lib/profile/derive.h"

#include <assert.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/advice.h"
#include "lib/profile/metric.h"

/* A latency of 8.1 issue slots still means eight chains: the excess is measurement error. */
static const double WHOLE_SLACK = 0.05;

static double relative_error(const struct figure *figure)
{
    return figure->value > 0 ? figure->error / figure->value : 0;
}

/* A derived figure is as old and as noisy as the worse of its two sources. */
static void emit(struct draft *out, const char *key, double value, double error,
                 const struct figure *a, const struct figure *b)
{
    const struct metric *metric = metric_find(key);
    struct figure figure = a->measured_at <= b->measured_at ? *a : *b;

    assert(!metric || !metric->stable || (a->stable && b->stable));
    if (!metric || !(value >= metric->low && value <= metric->high) || !isfinite(error))
        return;
    text_copy(figure.key, sizeof figure.key, key);
    figure.value = value;
    figure.error = error;
    figure.origin = ORIGIN_DERIVED;
    figure.noisy = a->noisy || b->noisy;
    figure.disagreeing_runs = 0;
    metric_apply(metric, &figure);
    draft_put_figure(out, &figure);
}

static void derive_ratio(const struct draft *draft, const struct figure *latency, struct draft *out)
{
    char device[DEVICE_SIZE];
    char key[KEY_SIZE];

    key_device(latency->key, device);
    const struct figure *add = draft_find(draft, "%s.add.i64.latency", device);
    if (!add || !key_swap_ending(key, latency->key, ".latency", ".ratio"))
        return;

    double ratio = 100 * latency->value / add->value;
    double error = latency == add ? 0 : hypot(relative_error(latency), relative_error(add));
    emit(out, key, ratio, ratio * error, latency, add);
}

/* Little's law: to keep a unit busy, as many chains as instructions are in flight. */
static void derive_chains(const struct draft *draft, const struct figure *throughput,
                          struct draft *out)
{
    char key[KEY_SIZE];

    key_swap_ending(key, throughput->key, ".rthroughput", ".latency");
    const struct figure *latency = draft_figure(draft, key);
    if (!latency || !key_swap_ending(key, throughput->key, ".rthroughput", ".chains"))
        return;

    double in_flight = latency->value / throughput->value;
    double error = in_flight * hypot(relative_error(latency), relative_error(throughput));
    emit(out, key, ceil(in_flight * (1 - WHOLE_SLACK)), error, latency, throughput);
}

/* The element types that can multiply and add, each with the operations that do so. */
static const struct type {
    const char *name;
    unsigned bits;
    const char *operations[2];
} types[] = {
    {"f16", 16, {"fma", "fma_acc"}},
    {"f32", 32, {"fma", "fma_acc"}},
    {"f64", 64, {"fma", "fma_acc"}},
    {"bf16", 16, {"dot"}},
    {"i8", 8, {"dot"}},
};

/* Every width of vector is a multiple of the first. */
enum { VECTOR_BITS_MIN = 64, VECTOR_BITS_MAX = 2048 };

static void derive_denormal(const struct draft *draft, const char *device, const struct type *type,
                            struct draft *out)
{
    const struct figure *slow =
        draft_find(draft, "%s.mul_denormal.%s.rthroughput", device, type->name);
    const struct figure *usual = draft_find(draft, "%s.mul.%s.rthroughput", device, type->name);
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.denormal.%s.penalty", device, type->name);
    if (slow && usual)
        emit(out, key, fmax(0, slow->value - usual->value), slow->error + usual->error, slow,
             usual);
}

/* Noise only slows, so a noisy rate is rounded up: a ceiling must not sink below the peak. */
static double units_of(const struct figure *throughput)
{
    double rate = 1 / throughput->value;

    return throughput->noisy && rate > 0.5 ? ceil(rate * (1 - WHOLE_SLACK)) : rate;
}

/* Of all widths, the best counts, and of equals the widest. */
static void derive_per_cycle(const struct draft *draft, const char *device, const struct type *type,
                             const char *operation, struct draft *out)
{
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.simd.%s.per_cycle", device, type->name);
    for (int bits = VECTOR_BITS_MAX; bits >= 0; bits -= VECTOR_BITS_MIN) {
        unsigned lanes = bits > 0 ? (unsigned)bits / type->bits : 1;
        const struct figure *throughput =
            bits > 0
                ? draft_find(draft, "%s.%s.%sx%u.rthroughput", device, operation, type->name, lanes)
                : draft_find(draft, "%s.%s.%s.rthroughput", device, operation, type->name);
        const struct figure *best = draft_figure(out, key);
        double per_cycle = throughput ? 2 * lanes * units_of(throughput) : 0;

        if (throughput && (!best || per_cycle > best->value))
            emit(out, key, per_cycle, per_cycle * relative_error(throughput), throughput,
                 throughput);
    }
}

static void derive_for_types(const struct draft *draft, const char *device, struct draft *out)
{
    for (const struct type *type = types; type < types + COUNT(types); type++) {
        for (size_t i = 0; i < COUNT(type->operations) && type->operations[i]; i++)
            derive_per_cycle(draft, device, type, type->operations[i], out);
        /* A plain multiply counts only where there is no FMA; an add then issues beside it. */
        if (!draft_find(draft, "%s.fma.%s.rthroughput", device, type->name))
            derive_per_cycle(draft, device, type, "mul", out);
        derive_denormal(draft, device, type, out);
    }
}

static void derive_theoretical(const struct draft *draft, const struct figure *per_cycle,
                               struct draft *out)
{
    char device[DEVICE_SIZE];
    char key[KEY_SIZE];

    key_device(per_cycle->key, device);
    const struct figure *cores = draft_find(draft, "%s.cores.usable", device);
    const struct figure *clock = draft_find(draft, "%s.clock.current", device);
    const struct figure *highest = draft_find(draft, "%s.clock.max", device);
    if (!cores || !clock ||
        !key_swap_ending(key, per_cycle->key, ".per_cycle", ".peak_theoretical"))
        return;
    if (highest && highest->value > clock->value)
        clock = highest;

    double peak = cores->value * clock->value * per_cycle->value;
    emit(out, key, peak, peak * (relative_error(clock) + relative_error(per_cycle)), clock,
         per_cycle);
}

/* From a key such as cpu.sme.f16_f32.peak. Of a chip's units, the best counts. */
static void derive_best_unit(const struct draft *draft, const struct figure *peak,
                             struct draft *out)
{
    char device[DEVICE_SIZE];
    char key[KEY_SIZE];

    (void)draft;
    key_device(peak->key, device);
    text_format(key, sizeof key, "%s.matrix.%s", device, key_rest(key_rest(peak->key)));
    const struct figure *best = draft_figure(out, key);
    if (!best || peak->value > best->value)
        emit(out, key, peak->value, peak->error, peak, peak);
}

/* Each rule runs for every CPU figure whose key, less its device, matches. */
static const struct {
    const char *glob;
    void (*derive)(const struct draft *draft, const struct figure *source, struct draft *out);
} rules[] = {
    {"*.?32.latency", derive_ratio},    {"*.?64.latency", derive_ratio},
    {"*.*.rthroughput", derive_chains}, {"*_amx.*.peak*", derive_best_unit},
    {"sme.*.peak*", derive_best_unit},  {"simd.*.per_cycle", derive_theoretical},
};

static void derive_for_each_cpu(const struct draft *draft, struct draft *out)
{
    char device[DEVICE_SIZE] = "";

    /* Sorting keeps a device's figures together. */
    FIGURES_EACH(figure, draft) {
        if (key_in_class(figure->key, "cpu") && !key_has_prefix(figure->key, device)) {
            key_device(figure->key, device);
            derive_for_types(draft, device, out);
        }
    }
}

static void derive_by_rules(const struct draft *draft, struct draft *out)
{
    FIGURES_EACH(figure, draft)
        for (size_t i = 0; i < COUNT(rules); i++)
            if (key_in_class(figure->key, "cpu") &&
                key_matches(key_rest(figure->key), rules[i].glob))
                rules[i].derive(draft, figure, out);
}

static void add_derived(struct draft *draft, void (*derive)(const struct draft *, struct draft *))
{
    struct draft derived = {0};

    derive(draft, &derived);
    draft_add_all(draft, &derived);
    draft_free(&derived);
}

void derive_all(struct draft *draft)
{
    FIGURES_EACH(figure, draft)
        if (figure->origin == ORIGIN_DERIVED)
            DRAFT_MARK(figure);
    draft_sweep(draft);
    add_derived(draft, derive_for_each_cpu);
    add_derived(draft, derive_by_rules);
    advice_derive(draft);
}
