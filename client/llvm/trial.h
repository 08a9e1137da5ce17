/* Compiles variants of an extracted loop, and predicts their machine code. */
#pragma once

#include "client/llvm/emit.h"
#include "client/llvm/extract.h"

namespace probed
{

struct Trials {
    std::vector<Trial> each; /* LLVM's own choice first; empty if that cannot be predicted */
    Shape shape;
};

Trials run_trials(const probed_table *table, const Candidate &candidate, const Extract &extract,
                  llvm::TargetMachine &machine);

} // namespace probed
