/* The ways to compile a loop, and the choice among them. This is pure, and knows nothing of LLVM.
 */
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace probed
{

struct Variant {
    unsigned width = 0; /* in elements; 0 leaves everything to LLVM, and 1 leaves the loop scalar */
    unsigned interleave = 0;
    bool masked = false; /* the tail is done under a mask, and not by further loops */

    bool operator==(const Variant &other) const
    {
        return width == other.width && interleave == other.interleave && masked == other.masked;
    }
};

std::string describe(Variant variant);

/* What limits the variants that are worth compiling. */
struct Shape {
    unsigned register_bits = 0, narrowest_bits = 0, widest_bits = 0;
    unsigned size = 0;         /* in instructions */
    unsigned lane_by_lane = 0; /* of those, how many LLVM may have to repeat for each element */
    bool can_mask = false;
    bool has_groups = false; /* of strided accesses, as in a loop that was unrolled by hand */
    bool reads_its_stores = false;
};

struct Trial {
    Variant asked;
    Variant built;                /* what LLVM made of that */
    std::vector<double> cycles;   /* of the whole loop, for each length */
    std::vector<double> branches; /* how many of those that it runs depend on data */
    double relative_error = 0;
    double chain_share = 0; /* of its main loop's time, for which the core only waits */
};

/* The next to compile, given those so far. Empty when no more are worth it. */
std::vector<Variant> next_variants(const Shape &shape, const std::vector<uint64_t> &lengths,
                                   const std::vector<Trial> &trials, unsigned round);

/* A loop of under `threshold` iterations takes the first. If that is 0, there is only the second.
 */
struct Plan {
    const Trial *shorter, *longer;
    uint64_t threshold;
};

/* The first trial is LLVM's own choice. With a `rank`, it gives the runners-up, for timing. */
Plan choose(const std::vector<uint64_t> &lengths, const std::vector<Trial> &trials,
            double miss_cycles, unsigned rank);

} // namespace probed
