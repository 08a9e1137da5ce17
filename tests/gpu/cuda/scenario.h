/*
 * What the doubles are asked to be: each FAKE_CUDA_* variable is a number, or else text that
 * picks the kernels whose PTX contains it.
 */
#pragma once

#include <stdlib.h>

#include "lib/base/base.h"

static inline unsigned setting(const char *name, unsigned usual)
{
    const char *text = getenv(name);

    return text ? (unsigned)strtoul(text, NULL, 10) : usual;
}

/* Just enough to measure bandwidth, since the memory is the host's. */
static inline size_t memory_free_bytes(void)
{
    return setting("FAKE_CUDA_FREE_MIB", 400) * MIB;
}

#define MEMORY_TOTAL_BYTES (4096 * MIB)
