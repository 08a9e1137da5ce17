/* Turns a plan into IR. Nothing here knows of probed. */
#ifndef JIT_EMIT_H
#define JIT_EMIT_H

#include <llvm-c/Core.h>

#include "plan.h"

/* Part of the cache key: raise it when plan.c or emit.c changes the code. */
enum { EMIT_VERSION = 1 };

/* The module's functions, by the same names. */
struct kernels {
    float (*sum_squares)(const float *x, uint64_t count);
    float (*chain)(float x, uint64_t count);                   /* p(p(...p(x))) */
    void (*array)(float *out, const float *x, uint64_t count); /* out[i] = p(x[i]) */
};

void emit_kernels(LLVMModuleRef module, const struct plan *plan,
                  const struct polynomial *polynomial);

#endif
