#include "client/llvm/plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace probed
{
namespace
{

constexpr uint64_t THRESHOLD_LEAST = 4, THRESHOLD_MOST = 512;

/* A predicted loss beyond a slight one counts many times, since nobody asked for the risk. */
constexpr double LOSS_WEIGHT = 8, SLIGHT_LOSS = 1.05;

/* For a test of the trip count; and what a second version has to gain on average. */
constexpr double TEST_CYCLES = 0.5, VERSION_GAIN = 0.015;

/* The call of a function that holds the loop, or the rest of an outer loop. */
constexpr double SURROUNDING_CYCLES = 4;

uint64_t step_of(Variant built)
{
    return uint64_t{built.width} * built.interleave;
}

bool is_power_of_two(uint64_t number)
{
    return number > 0 && (number & (number - 1)) == 0;
}

/* A masked variant has a narrow counter, which only a short version can use. */
std::vector<Plan> list_plans(const Shape &shape, const std::vector<Trial> &trials)
{
    std::vector<Plan> plans;

    for (const Trial &longer : trials)
        if (!longer.asked.masked || !shape.can_split)
            plans.push_back({&longer});
    for (const Trial &longer : trials) {
        uint64_t step = step_of(longer.built);

        for (const Trial &shorter : trials) {
            if (!shape.can_split || longer.asked.masked || &shorter == &longer)
                continue;
            for (uint64_t threshold = THRESHOLD_LEAST; threshold <= THRESHOLD_MOST;
                 threshold *= 2) {
                plans.push_back({&longer, &shorter, threshold});
                if (step > 1 && step <= threshold && is_power_of_two(step))
                    plans.push_back({&longer, &shorter, threshold, step});
            }
        }
    }
    return plans;
}

} // namespace

std::vector<uint64_t> lengths_to_price(const std::vector<uint64_t> &lengths, Variant built)
{
    std::set<uint64_t> all;

    for (uint64_t length : lengths) {
        for (uint64_t step = 1; step <= THRESHOLD_MOST; step *= 2) {
            all.insert(length % step);
            if (step == 1 || built.width > 1 || step == step_of(built))
                all.insert(length - length % step);
        }
    }
    all.erase(0);
    return {all.begin(), all.end()};
}

Cost price(const Plan &plan, uint64_t length)
{
    uint64_t rest = length < plan.threshold ? length : length % plan.step;
    unsigned tests = !!plan.shorter + (rest < length) * ((rest > 0) + !!plan.aligned);
    Cost most = rest < length ? plan.longer->costs[length - rest] : Cost{};
    Cost last = rest > 0 ? plan.shorter->costs[rest] : Cost{};
    double overhead = SURROUNDING_CYCLES + tests * TEST_CYCLES;

    if (plan.aligned && rest < length)
        most.cycles = plan.aligned->costs[length - rest].cycles;
    return {overhead + most.cycles + last.cycles,
            overhead + most.misaligned_cycles + last.misaligned_cycles,
            most.branches + last.branches};
}

namespace
{

struct Judge {
    const std::vector<uint64_t> &lengths;
    double miss_cycles;
    Plan own;

    /* Whether a branch on data is predictable is not known, so each added one counts. */
    std::array<double, 2> ratios(const Plan &plan, const Plan &other, uint64_t length) const
    {
        Cost before = price(other, length);
        Cost after = price(plan, length);
        double misses = std::max(0.0, after.branches - before.branches) * miss_cycles;

        return {(after.cycles + misses) / before.cycles,
                (after.misaligned_cycles + misses) / before.misaligned_cycles};
    }

    double loss(const Plan &plan) const
    {
        double sum = 0;

        for (uint64_t length : lengths)
            for (double ratio : ratios(plan, own, length))
                sum += std::log(
                    ratio * (ratio > SLIGHT_LOSS ? std::pow(ratio / SLIGHT_LOSS, LOSS_WEIGHT) : 1));
        return sum / static_cast<double>(2 * lengths.size()) +
               VERSION_GAIN * (!!plan.shorter + !!plan.aligned);
    }

    /* By more than the error, where the trial does the work: for a long version, at the longest
     * length. */
    bool wins(const Plan &plan, const Trial *trial, const Plan &other) const
    {
        double error = (own.longer->relative_error + trial->relative_error) / 2;

        return std::any_of(lengths.begin(), lengths.end(), [&](uint64_t length) {
            bool is_long = length >= plan.threshold && length == lengths.back();
            auto [aligned, misaligned] = ratios(plan, other, length);

            return (trial == plan.shorter ? length < plan.threshold || length % plan.step > 0
                                          : is_long) &&
                   (trial == plan.aligned ? aligned : std::sqrt(aligned * misaligned)) *
                           (1 + error) <
                       1;
        });
    }

    bool is_sure(const Plan &plan) const
    {
        return (plan.longer == own.longer || wins(plan, plan.longer, own)) &&
               (!plan.shorter || plan.shorter == own.longer || wins(plan, plan.shorter, own));
    }

    /* Wider vectors often gain only while they do not cross cache lines. */
    Plan add_aligned(const Plan &plan, const std::vector<Plan> &plans,
                     const std::vector<Trial> &trials) const
    {
        std::pair best = {plan, loss(plan)};

        for (Plan other : plans) {
            for (const Trial &trial : trials) {
                if ((other.longer != plan.longer && other.longer != own.longer) ||
                    trial.asked.masked || trial.built.width <= other.longer->built.width ||
                    !is_power_of_two(step_of(trial.built)))
                    continue;

                Plan wider = other;
                wider.aligned = &trial;
                wider.step = other.step > 1 ? std::max(other.step, step_of(trial.built)) : 1;
                if (wider.step <= std::max<uint64_t>(1, wider.threshold) &&
                    wins(wider, &trial, plan) && loss(wider) < best.second && is_sure(other))
                    best = {wider, loss(wider)};
            }
        }
        return best.first;
    }
};

} // namespace

Plan choose(const Shape &shape, const std::vector<uint64_t> &lengths,
            const std::vector<Trial> &trials, double miss_cycles, unsigned rank)
{
    std::vector<Plan> plans = list_plans(shape, trials);
    Judge judge = {lengths, miss_cycles, {&trials.front()}};
    std::map<double, Plan> by_loss; /* of plans that come to the same, it keeps the simplest */

    for (const Plan &plan : plans)
        if (rank > 0 || judge.is_sure(plan))
            by_loss.try_emplace(judge.loss(plan), plan);

    Plan plan =
        std::next(by_loss.begin(), std::min<ptrdiff_t>(std::max(rank, 1U), by_loss.size()) - 1)
            ->second;
    return shape.can_split && rank == 0 ? judge.add_aligned(plan, plans, trials) : plan;
}

} // namespace probed
