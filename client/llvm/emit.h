/* Compiles a module to machine code, and says which block of the IR each piece came from. */
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "client/llvm/chip.h"

namespace probed
{

struct Emitted {
    llvm::Function *function;
    std::vector<uint8_t> bytes;
    std::vector<block_price> blocks;
    std::vector<const llvm::BasicBlock *> sources; /* for each of those; may be NULL */
};

/* For this CPU. NULL if LLVM lacks the module's target. */
std::unique_ptr<llvm::TargetMachine> create_machine(const llvm::Module &module);

/* It changes the IR, as code generation does. Empty if it fails. */
std::vector<Emitted> emit(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace probed
