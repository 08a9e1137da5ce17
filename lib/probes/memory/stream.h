/* Bandwidth: kernels that sweep a working set with vectors. stream/ has a file for each ISA. */
#pragma once

#include "lib/timing/stopwatch.h"

/* A trip moves this much, and the sweep wraps around. */
enum { STREAM_CHUNK_BYTES = 4096 };

enum stream_kind { STREAM_READ, STREAM_WRITE, STREAM_COPY, STREAM_COPY_NONTEMPORAL, STREAM_KINDS };

/* Aligned so that the members of a team do not share a cache line. */
struct stream {
    _Alignas(128) char *source;
    char *target;
    size_t size, position;
    uint64_t sum; /* of the 64-bit words read */
};

/* By kind. The non-temporal copy is NULL on an ISA without such stores. */
kernel_fn *const *stream_functions(void);

/* A step is a byte read or written, so a copy counts each byte twice. It copies between halves. */
struct kernel stream_prepare(struct stream *stream, enum stream_kind kind, char *base,
                             size_t size_bytes);

/* Trips for one sweep. */
uint64_t stream_lap(const struct stream *stream);

/* Whether every kernel moves the right bytes. Uses 16 chunks at `base`. */
bool stream_check(char *base);
