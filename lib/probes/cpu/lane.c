#include "lib/probes/cpu/lane.h"

#include <string.h>

const struct lane_type lane_types[] = {
    [LANE_none] = {"", 8, false},    [LANE_i8] = {"i8", 1, false},   [LANE_i16] = {"i16", 2, false},
    [LANE_i32] = {"i32", 4, false},  [LANE_i64] = {"i64", 8, false}, [LANE_f16] = {"f16", 2, true},
    [LANE_bf16] = {"bf16", 2, true}, [LANE_f32] = {"f32", 4, true},  [LANE_f64] = {"f64", 8, true},
};

/* An f16 is an f32 with 13 fewer bits of mantissa and an exponent biased by 112 less. */
enum { F16_SHIFT = 13, F16_BIAS = 112 << 10, BF16_SHIFT = 16 };

union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
};

static union element load(enum lane lane, const void *vector, size_t index)
{
    union element element = {.u64 = 0};

    memcpy(&element, (const char *)vector + index * lane_types[lane].bytes, lane_types[lane].bytes);
    return element;
}

static void store(enum lane lane, void *vector, size_t index, union element element)
{
    memcpy((char *)vector + index * lane_types[lane].bytes, &element, lane_types[lane].bytes);
}

uint64_t lane_get_bits(enum lane lane, const void *vector, size_t index)
{
    union element element = load(lane, vector, index);
    size_t bytes = lane_types[lane].bytes;

    return bytes == 1   ? element.u8
           : bytes == 2 ? element.u16
           : bytes == 4 ? element.u32
                        : element.u64;
}

void lane_set_bits(enum lane lane, void *vector, size_t index, uint64_t bits)
{
    union element element = {.u64 = bits};

    if (lane_types[lane].bytes == 1)
        element.u8 = (uint8_t)bits;
    else if (lane_types[lane].bytes == 2)
        element.u16 = (uint16_t)bits;
    else if (lane_types[lane].bytes == 4)
        element.u32 = (uint32_t)bits;
    store(lane, vector, index, element);
}

double lane_get_real(enum lane lane, const void *vector, size_t index)
{
    union element element = load(lane, vector, index);

    if (lane == LANE_f16)
        element.u32 = (uint32_t)(element.u16 + F16_BIAS) << F16_SHIFT;
    else if (lane == LANE_bf16)
        element.u32 = (uint32_t)element.u16 << BF16_SHIFT;
    return lane == LANE_f64 ? element.f64 : element.f32;
}

void lane_set_real(enum lane lane, void *vector, size_t index, double value)
{
    union element element = {.f64 = value};

    if (lane != LANE_f64)
        element.f32 = (float)value;
    if (lane == LANE_f16)
        element.u16 = (uint16_t)((element.u32 >> F16_SHIFT) - F16_BIAS);
    else if (lane == LANE_bf16)
        element.u16 = (uint16_t)(element.u32 >> BF16_SHIFT);
    store(lane, vector, index, element);
}
