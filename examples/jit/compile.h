/* Compiles one variant with LLVM's -O3 pipeline. Nothing here knows of probed. */
#ifndef JIT_COMPILE_H
#define JIT_COMPILE_H

#include <llvm-c/Core.h>

#include "machine_loops.h"

struct code {
    struct variant variant;
    LLVMMemoryBufferRef object;
    struct machine_loop loops[LOOPS_MAX]; /* in the order in which they run; they point into it */
    size_t loop_count;
};

/* Exits if the IR is wrong, or LLVM cannot compile for this machine. */
struct code compile(const struct loop *loop, struct variant variant);

#endif
