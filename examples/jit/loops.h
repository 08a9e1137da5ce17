/* The example's loops, and plain C to check them against. */
#ifndef JIT_LOOPS_H
#define JIT_LOOPS_H

#include <stdbool.h>

#include "loop.h"

enum { LOOP_COUNT = 3, LENGTH_MAX = 4096 };

struct loop loops_get(unsigned index, uint64_t length);

/* At many lengths. Prints the first difference, if there is one. */
bool loops_check(unsigned index, loop_fn *function);

#endif
