/* The loops that exports.py and plugin.py compile in several ways, and turn.c times. */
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
    uint32_t words[PADDED];
    double wide[PADDED];
    int16_t shorts[2 * PADDED];
    uint8_t bytes[PADDED], text[PADDED];
    float sums[4];
    uint32_t word;

    /* A result and two inputs of each type, of 4 * PADDED elements. */
    void *floats[3], *doubles[3], *integers[3], *halves[3], *octets[3];
    size_t rows;
};

typedef void kernel_fn(struct operands *restrict o, size_t n);

kernel_fn squares, moments, dot_double, sum_integers, dot_shorts, maximum;  /* reductions */
kernel_fn axpy, polynomial, stencil, smooth;                                /* floating point */
kernel_fn lookup, sparse_dot, histogram;                                    /* gathers */
kernel_fn byte_distance, count_newlines, upper_case, blend_bytes, quantise; /* bytes */
kernel_fn hash, mix_words, add_pairs;                                       /* integers */
kernel_fn clamp, sum_if_greater, store_if_greater;                          /* conditionals */
