/* How often each block of a function runs, by following its control flow for given arguments. */
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

#include <optional>
#include <vector>

namespace probed
{

struct Frequencies {
    llvm::DenseMap<const llvm::BasicBlock *, unsigned> blocks;
    unsigned data_branches = 0; /* which are taken to go each way in turn */
};

/* For each trip count, which is the first argument. Empty if the function does not end. */
std::vector<Frequencies> count_blocks(llvm::Function &function, llvm::ArrayRef<uint64_t> lengths,
                                      llvm::ArrayRef<uint64_t> arguments);

} // namespace probed
