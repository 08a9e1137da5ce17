/* Finds the loops that the vectoriser made of one, first in the IR and then in machine code. */
#ifndef JIT_MACHINE_LOOPS_H
#define JIT_MACHINE_LOOPS_H

#include <llvm-c/Core.h>
#include <stdbool.h>

#include "loop.h"

/* The main loop, a narrower one for its remainder, and a scalar one for the last elements. */
enum { LOOPS_MAX = 3 };

struct machine_loop {
    unsigned step; /* elements in an iteration */
    bool is_masked;
    const uint8_t *bytes; /* up to and with the branch that closes it */
    size_t size;
};

/* Sets their steps, from the optimised function. Returns their number. */
size_t machine_loops_list(LLVMValueRef function, struct variant variant,
                          struct machine_loop loops[LOOPS_MAX]);

/* Sets their bytes. Returns how many were found. */
size_t machine_loops_locate(LLVMMemoryBufferRef object, struct machine_loop *loops, size_t count);

#endif
