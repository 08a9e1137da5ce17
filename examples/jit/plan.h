/* Which variants are worth compiling, and which are worth timing. */
#ifndef JIT_PLAN_H
#define JIT_PLAN_H

#include <probed_code.h>

#include "compile.h"

enum { WIDTH_MAX = 64, INTERLEAVE_MAX = 8, VARIANTS_MAX = 128 };

/* LLVM's own choice for the first form comes first. Returns their number. */
size_t plan_variants(const probed_profile *profile, const struct loop *loop,
                     struct variant variants[VARIANTS_MAX]);

/* The cycles of one call at the expected length, or infinity if they cannot be predicted. */
double plan_cycles(const probed_table *table, const struct loop *loop, const struct code *code);

#endif
