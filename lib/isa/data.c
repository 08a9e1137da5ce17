#include "lib/isa/data.h"

#include <string.h>

enum { INDICES_BYTES = DATA_INDICES_64 - DATA_INDICES_32 };

static const struct {
    uint64_t value;
    enum pattern simplest;
} patterns[PATTERN_COUNT] = {
    [PATTERN_ONE] = {1, PATTERN_ONE},
    [PATTERN_DENSE] = {0x5b6d5b6d5b6d5b6d, PATTERN_ONE},
    [PATTERN_ALL_SET] = {UINT64_MAX, PATTERN_ONE},
    [PATTERN_F16] = {0x3bff3bff3bff3bff, PATTERN_F16_ONE},
    [PATTERN_F32] = {0x3f7fffff3f7fffff, PATTERN_F32_ONE},
    [PATTERN_F64] = {0x3fefffffffffffff, PATTERN_F64_ONE},
    [PATTERN_F16_ONE] = {0x3c003c003c003c00, PATTERN_F16_ONE},
    [PATTERN_F32_ONE] = {0x3f8000003f800000, PATTERN_F32_ONE},
    [PATTERN_F64_ONE] = {0x3ff0000000000000, PATTERN_F64_ONE},
};

uint64_t pattern_value(enum pattern pattern)
{
    return patterns[pattern].value;
}

enum pattern pattern_simplest(enum pattern pattern)
{
    return patterns[pattern].simplest;
}

void data_init(struct data *data)
{
    for (enum pattern pattern = 0; pattern <= PATTERN_COUNT; pattern++) {
        uint64_t value = pattern_value(pattern == PATTERN_COUNT ? PATTERN_ONE : pattern);
        uint8_t *middle = data_pointer(data, pattern);

        for (size_t at = 0; at < sizeof data->regions[0]; at += sizeof value)
            memcpy(&data->regions[pattern][at], &value, sizeof value);
        for (uint32_t i = 0; i < INDICES_BYTES / sizeof i; i++)
            memcpy(middle + DATA_INDICES_32 + i * sizeof i, &i, sizeof i);
        for (uint64_t i = 0; i < INDICES_BYTES / sizeof i; i++)
            memcpy(middle + DATA_INDICES_64 + i * sizeof i, &i, sizeof i);
    }
}
