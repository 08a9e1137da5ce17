#include "lib/timing/buster.h"

enum { SMALLEST_LINE_BYTES = 64 };

size_t buster_size(size_t cache_bytes)
{
    return 2 * cache_bytes;
}

uint64_t buster_walk(const void *buffer, size_t size_bytes)
{
    const volatile uint8_t *bytes = buffer;
    uint64_t sum = 0;

    for (size_t at = 0; at < size_bytes; at += SMALLEST_LINE_BYTES)
        sum += bytes[at];
    return sum;
}
