#include "client/llvm/variant.h"

#include <algorithm>
#include <cmath>

namespace probed
{
namespace
{

/* In instructions. LLVM takes a millisecond for some twenty, and far longer beyond a thousand. */
constexpr unsigned VARIANT_SIZE_MAX = 400;
constexpr unsigned WIDTH_MAX = 64, INTERLEAVE_MAX = 8;

/* A loop this small spends a good part of its time on its counter and its branch. */
constexpr unsigned SMALL_SIZE = 40;

/* A predicted loss counts this many times, since nobody asked for the risk. */
constexpr double LOSS_WEIGHT = 2;

/* For the test of the trip count, and what a second version has to gain on average. */
constexpr double TEST_CYCLES = 0.5, VERSION_GAIN = 0.015;

unsigned estimate_size(const Shape &shape, Variant variant)
{
    unsigned registers = std::max(1U, variant.width * shape.widest_bits / shape.register_bits);

    return variant.interleave * (shape.size * registers + shape.lane_by_lane * variant.width);
}

/* Of the vector loops with no mask, the one that is quickest for the longest length. */
const Trial *find_quickest(const std::vector<Trial> &trials)
{
    const Trial *best = nullptr;

    for (const Trial &trial : trials)
        if (trial.built.width > 1 && !trial.built.masked &&
            (!best || trial.cycles.back() < best->cycles.back()))
            best = &trial;
    return best;
}

std::vector<Variant> first_variants(const Shape &shape, const Trial &own)
{
    unsigned width = std::min(WIDTH_MAX, shape.register_bits / shape.widest_bits);
    unsigned most = std::min(WIDTH_MAX, shape.register_bits / shape.narrowest_bits);
    std::vector<Variant> variants = {{width, 1}};

    if (shape.can_mask)
        variants.push_back({width, 1, true});
    if (most > width)
        variants.push_back({std::min(most, 2 * width), 1});
    if (own.built.width > 1 &&
        (shape.has_groups || shape.lane_by_lane > 0 || shape.reads_its_stores))
        variants.push_back({1, 1});
    if (width > 2)
        variants.push_back({width / 2, 1});
    return variants;
}

std::vector<Variant> second_variants(const Shape &shape, const Trial &best)
{
    Variant base = best.built;
    unsigned most = std::min(WIDTH_MAX, shape.register_bits / shape.narrowest_bits);
    std::vector<Variant> variants;

    if (best.asked.width == 0)
        return variants;
    if (base.width < most && base.width * shape.widest_bits > shape.register_bits)
        variants.push_back({2 * base.width, 1});
    if (best.chain_share > 0.4 || estimate_size(shape, base) < SMALL_SIZE / 3)
        variants.push_back({base.width, 4});
    else if (best.chain_share > 0 || estimate_size(shape, base) < SMALL_SIZE)
        variants.push_back({base.width, 2});
    return variants;
}

/* Whether a branch on data is predictable is not known, so each added one counts against it. */
double gain_at(const Trial &own, const Trial &trial, size_t i, double miss_cycles, double extra)
{
    double added = std::max(0.0, trial.branches[i] - own.branches[i]);

    return std::log(own.cycles[i] / (trial.cycles[i] + added * miss_cycles + extra));
}

struct Best {
    const Trial *trial;
    double gain; /* summed over the lengths */
};

/* Best first. One that nowhere beats LLVM's own by more than the error is left out. */
std::vector<Best> rank_between(const std::vector<Trial> &trials, size_t first, size_t end,
                               double miss_cycles, double extra, bool must_be_sure)
{
    const Trial &own = trials.front();
    std::vector<Best> ranked;

    for (const Trial &trial : trials) {
        double sum = 0;
        bool is_sure = &trial == &own || !must_be_sure;

        for (size_t i = first; i < end; i++) {
            double gain = gain_at(own, trial, i, miss_cycles, extra);

            sum += gain < 0 ? LOSS_WEIGHT * gain : gain;
            is_sure |= gain > std::log1p(std::max(own.relative_error, trial.relative_error));
        }
        if (is_sure)
            ranked.push_back({&trial, sum});
    }
    std::stable_sort(ranked.begin(), ranked.end(), [](Best a, Best b) { return a.gain > b.gain; });
    return ranked;
}

} // namespace

std::string describe(Variant variant)
{
    if (variant.width <= 1)
        return variant.width == 0 ? "LLVM's own choice" : "no vectors";
    return "width " + std::to_string(variant.width) + ", interleave " +
           std::to_string(variant.interleave) + (variant.masked ? ", masked tail" : "");
}

std::vector<Variant> next_variants(const Shape &shape, const std::vector<uint64_t> &lengths,
                                   const std::vector<Trial> &trials, unsigned round)
{
    const Trial *best = find_quickest(trials);
    std::vector<Variant> wanted;
    std::vector<Variant> variants;

    if (round == 0)
        return {Variant{}};
    if (round == 1 && !trials.empty())
        wanted = first_variants(shape, trials.front());
    if (round == 2 && best)
        wanted = second_variants(shape, *best);
    for (Variant variant : wanted) {
        auto is_same = [&](const Trial &trial) { return trial.built == variant; };

        if (estimate_size(shape, variant) <= VARIANT_SIZE_MAX &&
            variant.interleave <= INTERLEAVE_MAX &&
            (variant.masked || uint64_t{variant.width} * variant.interleave <= lengths.back()) &&
            std::none_of(trials.begin(), trials.end(), is_same))
            variants.push_back(variant);
    }
    return variants;
}

Plan choose(const std::vector<uint64_t> &lengths, const std::vector<Trial> &trials,
            double miss_cycles, unsigned rank)
{
    size_t count = lengths.size();
    std::vector<Best> single = rank_between(trials, 0, count, miss_cycles, 0, rank == 0);
    Best best = single[std::min<size_t>(rank ? rank - 1 : 0, single.size() - 1)];
    Plan plan = {nullptr, best.trial, 0};
    double most = best.gain + VERSION_GAIN * static_cast<double>(count);

    /* A vector loop starts to run at a power of two, so that is where the order changes. */
    for (size_t split = 1; rank == 0 && split < count; split++) {
        uint64_t threshold = uint64_t{1} << std::ilogb(lengths[split]);
        if (threshold <= lengths[split - 1])
            continue;

        Best shorter = rank_between(trials, 0, split, miss_cycles, TEST_CYCLES, true).front();
        Best longer = rank_between(trials, split, count, miss_cycles, TEST_CYCLES, true).front();
        if (shorter.trial != longer.trial && shorter.gain + longer.gain > most) {
            plan = {shorter.trial, longer.trial, threshold};
            most = shorter.gain + longer.gain;
        }
    }
    return plan;
}

} // namespace probed
