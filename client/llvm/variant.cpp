#include "client/llvm/variant.h"

#include <algorithm>

namespace probed
{
namespace
{

/* In instructions. LLVM takes a millisecond for some twenty, and far longer beyond a thousand. */
constexpr unsigned VARIANT_SIZE_MAX = 400;
constexpr unsigned WIDTH_MAX = 64;

/* A loop this small spends a good part of its time on its counter and its branch. */
constexpr unsigned SMALL_SIZE = 32;
constexpr double SMALL_CYCLES = 4.5;

unsigned estimate_size(const Shape &shape, Variant variant)
{
    unsigned registers = std::max(1U, variant.width * shape.widest_bits / shape.register_bits);

    return variant.interleave * (shape.size * registers + shape.lane_by_lane * variant.width);
}

unsigned fill_register(const Shape &shape, unsigned bits)
{
    return std::min(WIDTH_MAX, shape.register_bits / bits);
}

/* Each width alone. Where LLVM has found vectors not worth it, the widest has to show that they
 * are. */
std::vector<Variant> list_widths(const Shape &shape, const Trial &own)
{
    unsigned width = fill_register(shape, shape.widest_bits);
    std::vector<Variant> variants = {{width, 1}};

    if (shape.lane_by_lane > 0)
        variants.push_back({2, 1});
    if (own.built.width > 1)
        variants.push_back({std::max(2U, width / 2), 1});
    if (own.built.width > 1 && width >= 32)
        variants.push_back({width / 4, 1});
    if (own.built.width > 1 && (shape.has_groups || shape.lane_by_lane > 0))
        variants.push_back({1, 1});
    return variants;
}

bool is_promising(uint64_t longest, const std::vector<Trial> &trials)
{
    const Trial &own = trials.front();

    return own.built.width > 1 ||
           std::any_of(trials.begin(), trials.end(), [&](const Trial &trial) {
               return trial.costs[longest].cycles * (1 + own.relative_error) <
                      own.costs[longest].cycles;
           });
}

/* LLVM cannot mask a group of strided accesses. */
std::vector<Variant> list_masked(const Shape &shape)
{
    unsigned width = fill_register(shape, shape.widest_bits);

    if (!shape.can_mask || shape.has_groups)
        return {};
    return {{width, 1, true}, {std::clamp(width / 2, 2U, 16U), 1, true}};
}

/* More of what is quickest so far for long loops. */
std::vector<Variant> list_larger(const Shape &shape, uint64_t longest,
                                 const std::vector<Trial> &trials, size_t count)
{
    std::vector<const Trial *> ranked;
    std::vector<Variant> variants;

    for (const Trial &trial : trials)
        if (!trial.asked.masked)
            ranked.push_back(&trial);
    std::stable_sort(ranked.begin(), ranked.end(), [&](const Trial *a, const Trial *b) {
        return a->costs[longest].cycles < b->costs[longest].cycles;
    });
    ranked.resize(std::min(count, ranked.size()));
    for (const Trial *trial : ranked) {
        auto [width, interleave, masked] = trial->built;
        unsigned size = estimate_size(shape, trial->built);

        if (interleave == 1 && width >= fill_register(shape, shape.widest_bits) &&
            width < fill_register(shape, shape.narrowest_bits))
            variants.push_back({2 * width, 1});
        if (interleave == 1 && (trial->chain_share > 0.4 || size < SMALL_SIZE / 4))
            variants.push_back({width, 4});
        else if (interleave <= 4 && (trial->chain_share > 0.1 || size < SMALL_SIZE))
            variants.push_back({width, 2 * interleave});
    }
    return variants;
}

/* A width that suits the narrow elements may show its gain only once it is interleaved. */
std::vector<Variant> list_widened(const Shape &shape, uint64_t longest,
                                  const std::vector<Trial> &trials)
{
    std::vector<Variant> variants;

    for (const Trial &trial : trials) {
        auto [width, interleave, masked] = trial.built;

        if (!masked && interleave == 1 && width > fill_register(shape, shape.widest_bits) &&
            trial.costs[longest].cycles * width < SMALL_CYCLES * static_cast<double>(longest))
            variants.push_back({width, 4});
    }
    return variants;
}

/* Interleaved groups of scalars are left to the SLP vectoriser, which may need fewer shuffles. */
std::vector<Variant> list_grouped(const Shape &shape, const Trial &own)
{
    Variant most = {1, 8};

    if (!shape.has_groups || own.built.width == 1)
        return {};
    return {estimate_size(shape, most) <= VARIANT_SIZE_MAX / 2 ? most : Variant{1, 4}};
}

/* LLVM will not interleave arrays that are a known distance apart, but it will use more width. */
std::vector<Variant> list_uninterleaved(const std::vector<Trial> &trials)
{
    std::vector<Variant> variants;

    for (const Trial &trial : trials)
        if (trial.asked.width > 1 && trial.asked.interleave > trial.built.interleave)
            for (unsigned factor : {2, 4})
                variants.push_back({std::min(WIDTH_MAX, factor * trial.asked.width), 1});
    return variants;
}

std::vector<Variant> list_round(const Shape &shape, uint64_t longest,
                                const std::vector<Trial> &trials, unsigned round)
{
    auto join = [](std::initializer_list<std::vector<Variant>> lists) {
        std::vector<Variant> all;

        for (const std::vector<Variant> &list : lists)
            all.insert(all.end(), list.begin(), list.end());
        return all;
    };

    if (round == 1)
        return list_widths(shape, trials.front());
    if (round == 2)
        return join({list_larger(shape, longest, trials, 2), list_grouped(shape, trials.front()),
                     list_masked(shape)});
    return join({list_larger(shape, longest, trials, 1), list_uninterleaved(trials),
                 list_widened(shape, longest, trials)});
}

} // namespace

std::string describe(Variant variant)
{
    if (variant.width == 0)
        return "LLVM's own choice";
    return (variant.width == 1 ? "no vectors" : "width " + std::to_string(variant.width)) +
           (variant.interleave > 1 ? ", interleave " + std::to_string(variant.interleave) : "") +
           (variant.masked ? ", masked tail" : "");
}

std::vector<Variant> next_variants(const Shape &shape, uint64_t longest,
                                   const std::vector<Trial> &trials, unsigned round)
{
    std::vector<Variant> variants;

    if (round == 0)
        return {Variant{}};
    if (trials.empty() || (round > 1 && !is_promising(longest, trials)))
        return {};

    for (Variant variant : list_round(shape, longest, trials, round))
        if (estimate_size(shape, variant) <= VARIANT_SIZE_MAX &&
            (variant.masked || uint64_t{variant.width} * variant.interleave <= longest) &&
            std::find(variants.begin(), variants.end(), variant) == variants.end() &&
            std::none_of(trials.begin(), trials.end(), [&](const Trial &trial) {
                return trial.asked == variant || trial.built == variant;
            }))
            variants.push_back(variant);
    return variants;
}

} // namespace probed
