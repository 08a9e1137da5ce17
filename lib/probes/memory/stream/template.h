/*
 * The stream kernels at one vector width. `attributes` lets the compiler use that width. The empty
 * assembly keeps it from turning a loop into a call of memset() or memcpy().
 */
#pragma once

#include "lib/probes/memory/stream.h"

/* Runs the body for each four vectors of each chunk, with `from` and `to` pointing at them. */
#define STREAM_SWEEP(vector, body)                                                              \
    struct stream *stream = context;                                                            \
    const struct stream start = *stream;                                                        \
    size_t position = start.position;                                                           \
    while (trips--) {                                                                           \
        const vector *from = (const vector *)(start.source + position);                         \
        vector *to = (vector *)(start.target + position);                                       \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < STREAM_CHUNK_BYTES / sizeof(vector) / 4; \
                                     i++, from += 4, to += 4)                                   \
        {                                                                                       \
            body;                                                                               \
            __asm__ volatile("" : : : "memory");                                                \
        }                                                                                       \
        position =                                                                              \
            position + STREAM_CHUNK_BYTES == start.size ? 0 : position + STREAM_CHUNK_BYTES;    \
    }                                                                                           \
    stream->position = position

#define STREAM_ORDINARY(name, bytes, attributes)                                                   \
    typedef uint64_t name##_vector __attribute__((vector_size(bytes), may_alias));                 \
                                                                                                   \
    attributes static void name##_read(void *context, uint64_t trips)                              \
    {                                                                                              \
        name##_vector a = {0}, b = {0}, c = {0}, d = {0};                                          \
        STREAM_SWEEP(name##_vector, (a += from[0], b += from[1], c += from[2], d += from[3]));     \
        a += b + c + d;                                                                            \
        for (size_t lane = 0; lane < (bytes) / sizeof(uint64_t); lane++)                           \
            stream->sum += a[lane];                                                                \
    }                                                                                              \
                                                                                                   \
    attributes static void name##_write(void *context, uint64_t trips)                             \
    {                                                                                              \
        /* Not zeros, whose stores some cores elide. */                                            \
        const name##_vector value = (name##_vector){0} + (UINT64_C(0x9e3779b97f4a7c15) + trips);   \
        STREAM_SWEEP(name##_vector, (to[0] = value, to[1] = value, to[2] = value, to[3] = value)); \
    }                                                                                              \
                                                                                                   \
    attributes static void name##_copy(void *context, uint64_t trips)                              \
    {                                                                                              \
        STREAM_SWEEP(name##_vector,                                                                \
                     (to[0] = from[0], to[1] = from[1], to[2] = from[2], to[3] = from[3]));        \
    }

/* `store_pair(to, first, second)` writes two vectors past the caches, and `fence` waits for it. */
#define STREAM_NONTEMPORAL(name, attributes, store_pair, fence)                   \
    attributes static void name##_copy_nontemporal(void *context, uint64_t trips) \
    {                                                                             \
        STREAM_SWEEP(name##_vector, store_pair(to, from[0], from[1]);             \
                     store_pair(to + 2, from[2], from[3]));                       \
        __asm__ volatile(fence : : : "memory");                                   \
    }

#define STREAM_FUNCTIONS(name)                                          \
    {                                                                   \
        name##_read, name##_write, name##_copy, name##_copy_nontemporal \
    }
