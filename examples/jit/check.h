/* Compiled code against plain C. */
#ifndef JIT_CHECK_H
#define JIT_CHECK_H

#include "emit.h"

/* The series of ln(1 + x) / x. It maps [0, 1] into itself, and at 1 every term counts. */
struct polynomial check_polynomial(unsigned degree);

/* Prints the first difference, if there is one. */
bool check_kernels(const struct kernels *kernels, const struct polynomial *polynomial);

#endif
