/* The choice among a loop's trials. This is pure. */
#pragma once

#include "client/llvm/variant.h"

namespace probed
{

/*
 * Below `threshold` iterations `shorter` does all. Otherwise `longer` does a multiple of `step`,
 * and `shorter` does the rest. With no threshold there is only `longer`.
 */
struct Plan {
    const Trial *longer, *shorter = nullptr;
    uint64_t threshold = 0, step = 1;
    const Trial *aligned = nullptr; /* in place of `longer`, if the arrays are aligned for it */
};

/* Those at which a plan for these lengths may run a variant. */
std::vector<uint64_t> lengths_to_price(const std::vector<uint64_t> &lengths, Variant built);

Cost price(const Plan &plan, uint64_t length);

/*
 * The first trial is LLVM's own choice, which stays unless it loses by more than the error. With a
 * `rank` above 0, the error is ignored, and 1 gives the best, 2 the next and so on.
 */
Plan choose(const Shape &shape, const std::vector<uint64_t> &lengths,
            const std::vector<Trial> &trials, double miss_cycles, unsigned rank);

} // namespace probed
