/* Changes a loop so that LLVM's vectoriser builds the chosen variants. */
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include "client/llvm/plan.h"

namespace probed
{

/* On the branch that closes the loop. LLVM's own choice needs no hint. */
void add_hints(llvm::Instruction &latch, Variant variant);

bool can_split(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/* Sets those that the variant needs to be compiled well. */
void add_attributes(llvm::Function &function, const Shape &shape, Variant variant);

/* A loop that has one way in, and one way out, from its latch. */
struct Outline {
    llvm::BasicBlock *preheader, *header, *latch;
};

/*
 * Makes a new counter end the loop after `count` iterations. A narrow one takes the place of the
 * loop's own counters, since LLVM computes a mask in the widest of them.
 */
void recount(const Outline &loop, llvm::Value *count, unsigned bits);

/* For a version that runs no more than a few hundred iterations. */
unsigned counter_bits(const Shape &shape, Variant variant);

/* Adds the hints, and a second version if the plan has one. */
void apply(const Plan &plan, const Shape &shape, llvm::Loop &loop, llvm::LoopInfo &loops,
           llvm::DominatorTree &dominators, llvm::ScalarEvolution &evolution);

} // namespace probed
