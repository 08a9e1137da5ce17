/* Machine code being written into a buffer. A failure sticks, so that callers check once. */
#pragma once

#include <string.h>

#include "lib/base/base.h"

enum { CODE_ALIGNMENT = 64 };

struct code {
    uint8_t *bytes; /* aligned to a cache line */
    size_t size, capacity;
    bool failed; /* it is full, or an instruction has no encoding */
};

static inline void code_append(struct code *code, const void *bytes, size_t size)
{
    code->failed |= size > code->capacity - code->size;
    if (code->failed)
        return;
    memcpy(code->bytes + code->size, bytes, size);
    code->size += size;
}
