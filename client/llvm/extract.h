/* Copies a loop into a function of its own, so that a trial compiles nothing else. */
#pragma once

#include "client/llvm/candidate.h"

namespace probed
{

/* Its one defined function takes the trip count, and then the arguments. */
struct Extract {
    std::string bitcode;
    std::vector<uint64_t> arguments; /* made up, so that no arrays overlap */
};

Extract extract(const Candidate &candidate);

} // namespace probed
