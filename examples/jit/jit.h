/* LLVM's side: compiling for this host, and linking into this process with ORC. */
#ifndef JIT_JIT_H
#define JIT_JIT_H

#include <llvm-c/LLJIT.h>
#include <stdio.h>

#include "emit.h"

struct jit {
    LLVMOrcLLJITRef orc;
    struct kernels kernels; /* valid until jit_unload() */
};

/* Returns an object file, or exits. Prints the optimised IR to `listing` unless that is NULL. */
LLVMMemoryBufferRef jit_compile(const struct plan *plan, const struct polynomial *polynomial,
                                FILE *listing);

/* Takes the object. If it cannot be linked, says why and returns false. */
bool jit_load(struct jit *jit, LLVMMemoryBufferRef object);
void jit_unload(struct jit *jit);

#endif
