/* What bench/exports.py compiles with and without the exported flags, and turn.c times. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { ELEMENTS_MAX = 4096, BINS = 256 };

/* So that the arrays do not all fall on the same cache sets. */
enum { PADDED = ELEMENTS_MAX + 64 };

struct operands {
    _Alignas(64) float x[PADDED];
    float y[PADDED], out[PADDED];
    int32_t index[PADDED], bins[BINS];
    uint8_t bytes[PADDED];
    float sums[4];
    uint32_t word;
};

typedef void kernel_fn(struct operands *restrict o, size_t n);

kernel_fn squares, moments, axpy, stencil, lookup, sparse_dot, clamp, maximum, histogram, hash;
kernel_fn squares_with_pragma;
