/* Links an object into this process with ORC. */
#ifndef JIT_LINK_H
#define JIT_LINK_H

#include <llvm-c/LLJIT.h>
#include <stdbool.h>

#include "loop.h"

struct linked {
    LLVMOrcLLJITRef orc;
    loop_fn *function; /* valid until link_close() */
};

/* Copies the object. If it cannot be linked, says why and returns false. */
bool link_open(struct linked *linked, LLVMMemoryBufferRef object, const char *name);
void link_close(struct linked *linked);

#endif
