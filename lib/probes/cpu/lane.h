/* The element types of scalars and vectors, and access to them in memory. */
#pragma once

#include "lib/base/base.h"

/* Lower case, as tables paste these names from the type in a key. */
enum lane {
    LANE_none,
    LANE_i8,
    LANE_i16,
    LANE_i32,
    LANE_i64,
    LANE_f16,
    LANE_bf16,
    LANE_f32,
    LANE_f64,
    LANE_COUNT
};

struct lane_type {
    const char *name;
    size_t bytes;
    bool real;
};

extern const struct lane_type lane_types[LANE_COUNT];

uint64_t lane_get_bits(enum lane lane, const void *vector, size_t index);
void lane_set_bits(enum lane lane, void *vector, size_t index, uint64_t bits);

/* The 16-bit types hold only positive normal numbers here, and are cut, not rounded. */
double lane_get_real(enum lane lane, const void *vector, size_t index);
void lane_set_real(enum lane lane, void *vector, size_t index, double value);
