/* docs/advice.md gives each rule in words. */
#include "lib/profile/advice.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/profile/metric.h"

/* Wider vectors lengthen remainders and may lower the clock, so a tie goes to the narrower. */
static const double WIDER_MUST_GAIN = 1.25;

/* Beside each vector operation, a loop issues about three more: a load, a store, and its counting.
 */
static const double STEP_SLOTS = 4;

/* The model of scalar loads is rough, and a near tie must not flip between runs. */
static const double GATHER_MUST_GAIN = 1.1;

/* To overrule a compiler takes a clear case, since its scalar code has overheads of its own. */
static const double GATHER_MUST_LOSE = 1.5;

/* No instruction set has registers for more, beside the operands. */
enum { ACCUMULATORS_MAX = 16 };
enum { VECTOR_BITS_MIN = 64, VECTOR_BITS_MAX = 2048 };

static const double SATURATED = 0.9;

/* What one piece of advice rests on. It is as old and as noisy as the worst of its sources. */
struct basis {
    const struct draft *draft;
    struct figure worst;
    double relative_error;
    bool any, live, noisy;
    char lacking[KEY_SIZE];
};

/* The value, or NaN. */
PRINTF(2, 3) static double need(struct basis *basis, const char *key_format, ...)
{
    char key[KEY_SIZE];
    va_list args;

    va_start(args, key_format);
    vsnprintf(key, sizeof key, key_format, args);
    va_end(args);

    const struct figure *figure = draft_figure(basis->draft, key);
    if (!figure) {
        if (!*basis->lacking)
            text_copy(basis->lacking, sizeof basis->lacking, key);
        return NAN;
    }
    if (!basis->any || figure->measured_at < basis->worst.measured_at)
        basis->worst = *figure;
    if (figure->value > 0)
        basis->relative_error = hypot(basis->relative_error, figure->error / figure->value);
    basis->any = true;
    basis->live |= !figure->stable;
    basis->noisy |= figure->noisy;
    return figure->value;
}

/* Not merely unmeasured. A whole group's gap does not count: one failed run must change nothing. */
static bool machine_lacks(const struct draft *draft, const char *key)
{
    const struct gap *gap = draft_gap_for(draft, key);

    return !draft_figure(draft, key) &&
           (!gap || gap->code == GAP_UNSUPPORTED || !*key_rest(gap->key));
}

static bool has_vectors(const struct draft *draft)
{
    return draft_figure(draft, "advice.vector.bits") ||
           !machine_lacks(draft, "cpu.add.f32x4.rthroughput");
}

static double type_bits(const char *type)
{
    return text_ends(type, "64") ? 64 : 32;
}

static bool has_rate(const struct basis *basis, const char *form, unsigned bits)
{
    return draft_find(basis->draft, "cpu.%sx%u.rthroughput", form, bits / 32);
}

/* Bits a cycle in a loop around that form, which its units or the issue slots bound. */
static double loop_rate(struct basis *basis, const char *form, unsigned bits)
{
    const char *issue = "cpu.issue.instructions";
    double issue_cycles =
        machine_lacks(basis->draft, issue) ? 0 : STEP_SLOTS / need(basis, "%s", issue);

    return bits / fmax(issue_cycles, need(basis, "cpu.%sx%u.rthroughput", form, bits / 32));
}

/* The geometric mean over the kinds of work that both widths can do. */
static double width_gain(struct basis *basis, const char *floating, unsigned from, unsigned to)
{
    const char *const forms[] = {floating, "load.f32", "add.i32"};
    double product = 1;
    double count = 0;

    for (size_t i = 0; i < COUNT(forms); i++) {
        if (has_rate(basis, forms[i], from) && has_rate(basis, forms[i], to)) {
            product *= loop_rate(basis, forms[i], to) / loop_rate(basis, forms[i], from);
            count++;
        }
    }
    return pow(product, 1 / count);
}

static double vector_bits(struct basis *basis, const char *unused)
{
    const char *floating = has_rate(basis, "fma.f32", 128) ? "fma.f32" : "add.f32";
    unsigned best = 0;

    (void)unused;
    for (unsigned bits = VECTOR_BITS_MIN; bits <= VECTOR_BITS_MAX; bits *= 2)
        if (has_rate(basis, floating, bits) &&
            (best == 0 || width_gain(basis, floating, best, bits) >= WIDER_MUST_GAIN))
            best = bits;
    if (best == 0)
        return need(basis, "cpu.add.f32x4.rthroughput");
    need(basis, "cpu.%sx%u.rthroughput", floating, best / 32); /* even if it had no rival */
    return best;
}

/* With AVX but no AVX2, integers have only the narrower vectors. */
static double lanes_for(struct basis *basis, const char *element)
{
    double lanes = need(basis, "advice.vector.bits") / type_bits(element);
    char key[KEY_SIZE];

    text_format(key, sizeof key, "cpu.add.%sx%g.latency", element, lanes);
    return machine_lacks(basis->draft, key) ? lanes / 2 : lanes;
}

/* The loop that a compiler would make of a sum of products. */
struct reduction {
    double lanes, accumulators;
    double step_latency, add_latency;
};

static struct reduction plan_reduction(struct basis *basis, const char *element)
{
    /* The chain of a sum runs through the accumulator, which some cores forward early. */
    static const char *const ops[] = {"fma_acc", "fma", "add"};
    double lanes = has_vectors(basis->draft) ? lanes_for(basis, element) : 1;
    char type[DEVICE_SIZE];
    size_t op = 0;

    text_copy(type, sizeof type, element);
    if (lanes > 1)
        text_append(type, sizeof type, "x%g", lanes);
    while (op + 1 < COUNT(ops) && !draft_find(basis->draft, "cpu.%s.%s.chains", ops[op], type))
        op++;

    /* Vectorisers interleave only by powers of two. */
    double chains = need(basis, "cpu.%s.%s.chains", ops[op], type);
    return (struct reduction){.lanes = lanes,
                              .accumulators = fmin(exp2(ceil(log2(chains))), ACCUMULATORS_MAX),
                              .step_latency = need(basis, "cpu.%s.%s.latency", ops[op], type),
                              .add_latency = need(basis, "cpu.add.%s.latency", type)};
}

static double accumulators(struct basis *basis, const char *type)
{
    return plan_reduction(basis, type).accumulators;
}

/* They must earn back their own summing, and the longest remainder, done in a single chain. */
static double break_even(struct reduction loop, double steps_for_each_vector_left)
{
    double cost = log2(loop.accumulators) * loop.add_latency +
                  (loop.accumulators - 1) * steps_for_each_vector_left * loop.step_latency;
    double saved_per_element = loop.step_latency / loop.lanes * (1 - 1 / loop.accumulators);

    return loop.accumulators > 1 ? ceil(cost / saved_per_element) : 0;
}

static double min_trips(struct basis *basis, const char *type)
{
    return break_even(plan_reduction(basis, type), 1);
}

static double min_trips_scalar_tail(struct basis *basis, const char *type)
{
    struct reduction loop = plan_reduction(basis, type);

    return break_even(loop, loop.lanes);
}

/*
 * A gather's time over that of the code without it, in which each lane loads its index and its
 * element, and is shuffled into place. 0 if there is no such gather.
 */
static double gather_ratio(struct basis *basis, double lanes)
{
    char gather[KEY_SIZE];

    text_format(gather, sizeof gather, "cpu.gather.i32x%g.rthroughput", lanes);
    if (machine_lacks(basis->draft, gather))
        return 0;

    const struct figure *shuffle = draft_figure(basis->draft, "cpu.shuffle.i32x4.rthroughput");
    double insert = need(basis, "%s", shuffle ? shuffle->key : "cpu.add.i32x4.rthroughput");
    double by_lanes = lanes * (2 * need(basis, "cpu.load.i32.rthroughput") + insert);
    return need(basis, "%s", gather) / by_lanes;
}

static double widest_lanes(struct basis *basis)
{
    if (has_vectors(basis->draft))
        return need(basis, "advice.vector.bits") / 32;
    need(basis, "cpu.add.f32.rthroughput"); /* so vectors were looked for */
    return 1;
}

static double gather_pays(struct basis *basis, const char *unused)
{
    double ratio = gather_ratio(basis, widest_lanes(basis));

    (void)unused;
    return ratio > 0 && GATHER_MUST_GAIN * ratio <= 1;
}

/* Short loops and remainders use the narrower vectors, so those must lose too. */
static double gather_loses(struct basis *basis, const char *unused)
{
    double widest = widest_lanes(basis);
    double least = INFINITY;

    (void)unused;
    for (unsigned lanes = 4; lanes <= widest; lanes *= 2) {
        double ratio = gather_ratio(basis, lanes);

        least = ratio > 0 ? fmin(least, ratio) : least;
    }
    return isfinite(least) && least >= GATHER_MUST_LOSE;
}

/* A select always waits for its comparison and then for itself; a branch, only when it is wrong. */
static double mispredict_rate(struct basis *basis, const char *unused)
{
    double penalty = need(basis, "cpu.mispredict.penalty");
    double select = need(basis, "cpu.select.i64.latency");

    (void)unused;
    return fmin(1, (select + need(basis, "cpu.add.i64.latency")) / penalty);
}

/* Half of one core's share: the rest is for what streams through, and for conflicts. */
static double tile_size(struct basis *basis, const char *level)
{
    double size = need(basis, "cpu.%s.%s", level, text_equal(level, "l3") ? "usable" : "size");

    return floor(size / need(basis, "cpu.%s.shared_by", level) / 2);
}

/* The copy alone wins earlier, but its reader then misses a cache that would have held the data. */
static double nontemporal_threshold(struct basis *basis, const char *unused)
{
    const char *last = draft_figure(basis->draft, "cpu.l3.size") ? "l3" : "l2";
    double threshold = need(basis, "mem.nontemporal.threshold");
    double usable = need(basis, "cpu.%s.usable", last);

    (void)unused;
    return fmax(threshold, fmin(4 * usable, need(basis, "cpu.%s.size", last) / 2));
}

/* Two wake-ups, of the helpers and then of the caller, against the time that they save. */
static double min_work_ns(struct basis *basis, const char *unused)
{
    double wake_ns = need(basis, "cpu.thread_wake.latency_ns");

    (void)unused;
    return 2 * wake_ns / (1 - 1 / need(basis, "cpu.cores.usable"));
}

static double min_flops(struct basis *basis, const char *unused)
{
    double work_ns = min_work_ns(basis, unused);

    return work_ns * need(basis, "cpu.simd.f32.peak");
}

static double saturate_memory(struct basis *basis, const char *unused)
{
    double one = need(basis, "mem.read.bandwidth");
    double cores = need(basis, "cpu.cores.usable");

    (void)unused;
    if (cores == 1)
        return 1;
    double threads = ceil(SATURATED * need(basis, "mem.read.bandwidth_all") / one);
    return fmax(1, fmin(threads, cores));
}

/* A rule may use the advice above it. A choice has no error bound; an amount has its sources'. */
static const struct rule {
    const char *key;
    double (*decide)(struct basis *basis, const char *argument);
    const char *argument;
    enum { CHOICE, AMOUNT } kind;
} rules[] = {
    {"advice.vector.bits", vector_bits, NULL, CHOICE},
    {"advice.reduction.f32.accumulators", accumulators, "f32", CHOICE},
    {"advice.reduction.f64.accumulators", accumulators, "f64", CHOICE},
    {"advice.reduction.i32.accumulators", accumulators, "i32", CHOICE},
    {"advice.reduction.f32.min_trips", min_trips, "f32", AMOUNT},
    {"advice.reduction.f64.min_trips", min_trips, "f64", AMOUNT},
    {"advice.reduction.i32.min_trips", min_trips, "i32", AMOUNT},
    {"advice.reduction.f32.min_trips_scalar_tail", min_trips_scalar_tail, "f32", AMOUNT},
    {"advice.reduction.f64.min_trips_scalar_tail", min_trips_scalar_tail, "f64", AMOUNT},
    {"advice.reduction.i32.min_trips_scalar_tail", min_trips_scalar_tail, "i32", AMOUNT},
    {"advice.gather.pays", gather_pays, NULL, CHOICE},
    {"advice.gather.loses", gather_loses, NULL, CHOICE},
    {"advice.select.mispredict_rate", mispredict_rate, NULL, AMOUNT},
    {"advice.tile.l1d.size", tile_size, "l1d", CHOICE},
    {"advice.tile.l2.size", tile_size, "l2", CHOICE},
    {"advice.tile.l3.size", tile_size, "l3", AMOUNT},
    {"advice.copy.nontemporal_threshold", nontemporal_threshold, NULL, AMOUNT},
    {"advice.threads.min_work_ns", min_work_ns, NULL, AMOUNT},
    {"advice.threads.min_flops", min_flops, NULL, AMOUNT},
    {"advice.threads.saturate_memory", saturate_memory, NULL, CHOICE},
};

/* It is absent for the reason that its source is. */
static struct gap explain(const struct basis *basis, const char *key)
{
    const struct gap *cause = *basis->lacking ? draft_gap_for(basis->draft, basis->lacking) : NULL;
    struct gap gap = cause ? *cause : (struct gap){.code = GAP_UNSUPPORTED};

    text_copy(gap.key, sizeof gap.key, key);
    if (!cause && *basis->lacking)
        text_format(gap.message, sizeof gap.message, "it needs %s, which this machine lacks",
                    basis->lacking);
    else if (!cause)
        text_copy(gap.message, sizeof gap.message, "on this machine it never pays");
    return gap;
}

static void apply(struct draft *draft, const struct rule *rule)
{
    const struct metric *metric = metric_find(rule->key);
    struct basis basis = {.draft = draft};
    double value = rule->decide(&basis, rule->argument);

    if (*basis.lacking || !(value >= metric->low && value <= metric->high)) {
        struct gap gap = explain(&basis, rule->key);

        draft_put_gap(draft, &gap);
        return;
    }
    assert(!metric->stable || !basis.live);
    struct figure figure = basis.worst;
    text_copy(figure.key, sizeof figure.key, rule->key);
    figure.value = value;
    figure.error = rule->kind == AMOUNT ? value * basis.relative_error : 0;
    figure.origin = ORIGIN_DERIVED;
    figure.noisy = basis.noisy;
    figure.disagreeing_runs = 0;
    metric_apply(metric, &figure);
    draft_put_figure(draft, &figure);
}

void advice_derive(struct draft *draft)
{
    GAPS_EACH(gap, draft)
        if (key_in_class(gap->key, "advice"))
            DRAFT_MARK(gap);
    draft_sweep(draft);
    for (size_t i = 0; i < COUNT(rules); i++)
        apply(draft, &rules[i]);
}
