/* Changes a loop so that LLVM's vectoriser builds the chosen variants. */
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include "client/llvm/variant.h"

namespace probed
{

/* On the branch that closes the loop. LLVM's own choice needs no hint. */
void add_hints(llvm::Instruction &latch, Variant variant);

/* Or LLVM would split vectors of this many bits, on a chip where it prefers narrower ones. */
void allow_vector_bits(llvm::Function &function, unsigned bits);

bool can_version(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/* Returns a copy that runs in its place for fewer than `threshold` iterations. */
llvm::Loop *add_short_version(llvm::Loop &loop, uint64_t threshold, llvm::LoopInfo &loops,
                              llvm::DominatorTree &dominators, llvm::ScalarEvolution &evolution);

} // namespace probed
