/* The ways to compile a loop, and which of them are worth a trial. This knows nothing of LLVM.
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
    bool can_split = false;  /* into two versions */
    bool has_groups = false; /* of strided accesses, as in a loop that was unrolled by hand */
    bool reads_its_stores = false;
};

struct Cost {
    double cycles = 0;
    double misaligned_cycles = 0; /* with each array half a vector into a cache line */
    double branches = 0;          /* that depend on data */
};

struct Trial {
    Variant asked;
    Variant built;           /* what LLVM made of that */
    std::vector<Cost> costs; /* of the whole loop, by trip count; only lengths_to_price() are set */
    double relative_error = 0;
    double chain_share = 0; /* of its main loop's time, for which the core only waits */
};

constexpr unsigned ROUNDS = 4;

/* Those to compile in this round, given the trials of the rounds before. */
std::vector<Variant> next_variants(const Shape &shape, uint64_t longest,
                                   const std::vector<Trial> &trials, unsigned round);

} // namespace probed
