/* Which loops the pass may change, and what it needs to know of each. */
#pragma once

#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>

#include <optional>

#include "client/llvm/variant.h"

namespace probed
{

struct Candidate {
    llvm::Loop *loop;
    const llvm::LoopAccessInfo *accesses;
    Shape shape;
    std::vector<uint64_t> lengths; /* the trip counts that it is priced at, shortest first */
    uint64_t constant_length;      /* or 0 */
    double miss_share;             /* of its branches on data, at worst */
};

/* Needs no analysis, so it can come before any change to the function. */
bool may_be_candidate(const llvm::Loop &loop);

/* The loop must be in simplified and LCSSA form. `length` is the expected one, or 0. */
std::optional<Candidate> examine(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses,
                                 uint64_t length);

} // namespace probed
