/* LLVM's view of this machine, and its errors. */
#ifndef JIT_HOST_H
#define JIT_HOST_H

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>
#include <stdbool.h>

struct host {
    const char *triple, *cpu, *features;
    LLVMTargetMachineRef machine;
    LLVMTargetDataRef layout;
};

/* The first call sets LLVM up, for the life of the process. */
const struct host *host_get(void);

/* Prints the error, if there is one. */
bool succeeded(LLVMErrorRef error);

_Noreturn void give_up(const char *message);

#endif
