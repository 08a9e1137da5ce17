#include "lib/run/evaluate.h"

#include <math.h>

#include "lib/timing/cycles.h"

/* A cost that is not whole comes from how a scheduler falls into step, which differs by run. */
static const double IRREGULAR_ERROR = 0.04;

/* No unit is quicker than a cycle. A chain that is has lost some of its steps to the renamer. */
static const double ELIMINATED_BELOW = 0.7;

/* A kernel this near the pace of another limit may show that limit, and not the form's own. */
static const double NEAR_LIMIT = 1.1;

/* A value that changes between integer and floating-point units may be a cycle late. */
static const double BYPASS_CYCLES = 1;

/* A step of a kernel with other instructions in it takes at least this for each of those. */
static const double SLOT_CYCLES = 0.25;

void evaluate_helpers(const struct timed_kernel kernels[HELPER_COUNT],
                      struct estimate latencies[HELPER_COUNT])
{
    for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
        struct estimate *latency = &latencies[helper];
        const uint8_t *counts = kernels[helper].generated.helpers;

        *latency = kernels[helper].cycles;
        for (enum helper earlier = 0; earlier < helper; earlier++) {
            latency->value -= counts[earlier] * latencies[earlier].value;
            latency->noisy |= counts[earlier] && latencies[earlier].noisy;
        }
        *latency = estimate_scaled(*latency, 1.0 / fmax(1, counts[helper]));
    }
}

static struct estimate rounded(struct estimate raw, double value)
{
    return (struct estimate){value, raw.error + fabs(value - raw.value), raw.noisy};
}

static struct estimate round_throughput(struct estimate raw)
{
    double value;

    if (!cycles_round_throughput(raw.value, &value))
        raw.error = fmax(raw.error, IRREGULAR_ERROR * raw.value);
    return rounded(raw, value);
}

static struct estimate path_latency(const struct timed_kernel *kernel,
                                    const struct estimate helpers[HELPER_COUNT], double rthroughput)
{
    const uint8_t *counts = kernel->generated.helpers;
    struct estimate raw = kernel->cycles;
    double total = raw.value;

    for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
        raw.value -= counts[helper] * helpers[helper].value;
        raw.noisy |= counts[helper] && helpers[helper].noisy;
    }
    raw.value = fmax(0, raw.value);

    double value;
    if (!cycles_round_latency(raw.value, total, &value))
        raw.error = fmax(raw.error, IRREGULAR_ERROR * total);

    struct estimate latency = rounded(raw, raw.value < ELIMINATED_BELOW ? 0 : value);

    /* Only a round trip between two files can be timed, and each way is given half of it. */
    if (counts[HELPER_CROSSING])
        latency.error += fmax(BYPASS_CYCLES, helpers[HELPER_CROSSING].value - 1);
    else if (counts[HELPER_VECTOR_LINK] || counts[HELPER_TO_MASK] || counts[HELPER_FROM_MASK])
        latency.error += BYPASS_CYCLES;
    if (total <= NEAR_LIMIT * rthroughput)
        latency.error = fmax(latency.error, latency.value - 1);
    return latency;
}

static struct cost make_cost(enum cost_kind kind, struct estimate estimate)
{
    return (struct cost){
        .kind = (uint8_t)kind,
        .noisy = estimate.noisy,
        .value = cost_thousandths(estimate.value),
        .error =
            cost_thousandths(fmin(estimate.error, fmax(estimate.value, 2 * BYPASS_CYCLES))) + 1};
}

/* The costs under one kind of data. */
struct summary {
    struct estimate rthroughput, latency;
    bool has_latency, to_flags;
    double fastest_source; /* of the paths from registers */
};

/* The result is a register if there is one, and the flags otherwise. */
static void summarise_path(const struct isa_form *form, struct recipe recipe,
                           struct estimate latency, struct summary *summary)
{
    enum file file = form->sample.operands[recipe.to].file;
    bool to_flags = file == FILE_FLAGS;

    if (!kernel_starts_at_register(form, recipe) || file == FILE_MEMORY ||
        (to_flags && summary->has_latency && !summary->to_flags))
        return;
    if (!summary->has_latency || to_flags != summary->to_flags)
        *summary = (struct summary){summary->rthroughput, latency, true, to_flags, latency.value};
    if (latency.value > summary->latency.value ||
        (latency.value == summary->latency.value && latency.error < summary->latency.error))
        summary->latency = latency;
    summary->fastest_source = fmin(summary->fastest_source, latency.value);
}

/* Each kernel's cuts and chains can only slow it, so the fastest is nearest to the form's own. */
static void summarise_throughput(const struct timed_kernel *kernel, struct estimate *best)
{
    struct estimate found = round_throughput(kernel->cycles);

    found.error += fmin(found.value / 2, kernel->generated.extras * SLOT_CYCLES);
    if (best->value == 0 || found.value < best->value)
        *best = found;
}

static bool differ(struct estimate a, struct estimate b)
{
    return fabs(a.value - b.value) > a.error + b.error;
}

static size_t add_summaries(const struct summary *typical, const struct summary *simple,
                            struct cost *costs)
{
    size_t count = 0;

    costs[count++] = make_cost(COST_RTHROUGHPUT, typical->rthroughput);
    if (typical->has_latency)
        costs[count++] = make_cost(COST_LATENCY, typical->latency);
    if (simple->rthroughput.value == 0 ||
        !(differ(typical->rthroughput, simple->rthroughput) ||
          (simple->has_latency && differ(typical->latency, simple->latency))))
        return count;
    costs[count++] = make_cost(COST_SIMPLE_RTHROUGHPUT, simple->rthroughput);
    if (simple->has_latency)
        costs[count++] = make_cost(COST_SIMPLE_LATENCY, simple->latency);
    return count;
}

size_t evaluate_form(const struct isa_form *form, const struct timed_kernel *kernels, size_t count,
                     const struct estimate helpers[HELPER_COUNT], struct cost costs[COSTS_MAX])
{
    struct summary summaries[2] = {0}; /* with typical data, and with simple */
    size_t cost_count = 0;
    bool noisy = false;

    for (const struct timed_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        struct recipe recipe = kernel->recipe;
        struct summary *summary = &summaries[recipe.simple_data];
        struct estimate *rthroughput = &summary->rthroughput;

        noisy |= kernel->cycles.noisy;
        if (kernel->cycles.value == 0)
            continue;
        if (recipe.kind == KERNEL_THROUGHPUT) {
            summarise_throughput(kernel, rthroughput);
        } else if (recipe.kind == KERNEL_LATENCY) {
            struct estimate latency = path_latency(kernel, helpers, rthroughput->value);

            summarise_path(form, recipe, latency, summary);
            if (recipe.from == recipe.to && kernels->generated.chains > 0 &&
                rthroughput->value * kernels->generated.chains <= NEAR_LIMIT * latency.value)
                rthroughput->error = fmax(rthroughput->error, rthroughput->value / 2);
            if (recipe.simple_data)
                continue;
            costs[cost_count] = make_cost(COST_PATH, latency);
            costs[cost_count].from = form->sample.operands[recipe.from].place;
            costs[cost_count++].to = form->sample.operands[recipe.to].place;
        } else if (kernel->cycles.value < ELIMINATED_BELOW * summary->fastest_source) {
            costs[cost_count++] =
                make_cost(COST_IDIOM_RTHROUGHPUT, round_throughput(kernel->cycles));
        }
    }

    /* A kernel that gave no cost of its own still has to settle. */
    summaries[0].rthroughput.noisy = noisy;
    return cost_count + add_summaries(&summaries[0], &summaries[1], costs + cost_count);
}
