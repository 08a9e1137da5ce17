/* What the files that generate and run AArch64 kernels share. */
#pragma once

#include "lib/isa/aarch64/table.h"
#include "lib/isa/isa.h"

/* The registers that kernels keep for themselves. run.c loads them. */
enum {
    PLATFORM_REGISTER = 18, /* macOS may change it at any moment */
    GENERAL_CONSTANT = 25,
    GENERAL_TEMPORARY = 26,
    DATA_POINTER = 27,
    TRIP_COUNTER = 28,
    VECTOR_TEMPORARY = 30,
    VECTOR_CONSTANT = 31,
    MASK_CONSTANT = 7,
};

/* What a form's `registers` says. */
enum { LOAD_NEON, LOAD_SVE };

static inline uint32_t aarch64_word(const uint8_t *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}
