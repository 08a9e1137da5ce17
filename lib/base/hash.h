/* Hashes. FNV-1a is fed in a form that does not depend on the machine's byte order. */
#pragma once

#include <string.h>

#include "lib/base/base.h"

#define FNV_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t fnv_byte(uint64_t hash, uint8_t byte)
{
    return (hash ^ byte) * UINT64_C(0x100000001b3);
}

/* Includes the terminator, so that "ab", "c" differs from "a", "bc". */
static inline uint64_t fnv_text(uint64_t hash, const char *text)
{
    do
        hash = fnv_byte(hash, (uint8_t)*text);
    while (*text++);
    return hash;
}

static inline uint64_t fnv_u64(uint64_t hash, uint64_t value)
{
    for (int shift = 0; shift < 64; shift += 8)
        hash = fnv_byte(hash, (uint8_t)(value >> shift));
    return hash;
}

static inline uint64_t fnv_double(uint64_t hash, double value)
{
    uint64_t bits;

    value += 0.0; /* -0 becomes 0, as it does in many JSON tools */
    memcpy(&bits, &value, sizeof bits);
    return fnv_u64(hash, bits);
}

/* One step of a faster hash, for indexes and checksums. A change to either input changes it. */
static inline uint64_t hash_word(uint64_t hash, const void *eight_bytes)
{
    uint64_t word;

    memcpy(&word, eight_bytes, sizeof word);
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}
