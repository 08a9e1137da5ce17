/* The values that generated kernels work on, in registers and in memory. */
#pragma once

#include "lib/base/base.h"

enum pattern {
    PATTERN_ONE, /* the integer 1, which is a valid divisor, count and bit number */
    PATTERN_DENSE,
    PATTERN_ALL_SET,
    PATTERN_F16, /* the largest number below 1: it has a full mantissa, and is its own root */
    PATTERN_F32,
    PATTERN_F64,
    PATTERN_F16_ONE,
    PATTERN_F32_ONE,
    PATTERN_F64_ONE,
    PATTERN_COUNT,
};

/* Around a kernel's data pointer. The indices are 0, 1, 2 and so on, for gathers and scatters. */
enum { DATA_REACH = 8192, DATA_INDICES_32 = -DATA_REACH, DATA_INDICES_64 = -DATA_REACH + 256 };

/* The last region is for forms that store, so that the others keep their patterns. */
struct data {
    _Alignas(4096) uint8_t regions[PATTERN_COUNT + 1][2 * DATA_REACH];
};

void data_init(struct data *data);

/* The middle of a pattern's region, or with PATTERN_COUNT of the one for stores. */
static inline void *data_pointer(struct data *data, enum pattern pattern)
{
    return &data->regions[pattern][DATA_REACH];
}

uint64_t pattern_value(enum pattern pattern);

/* The pattern of the same type that offers a divider the most short cuts. */
enum pattern pattern_simplest(enum pattern pattern);
