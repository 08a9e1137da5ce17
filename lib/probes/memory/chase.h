/* Latency: following one random cycle of pointers through every cache line of a working set. */
#pragma once

#include "lib/timing/stopwatch.h"

struct chase {
    void **position;
    char *base;
    size_t lines, stride;
};

/*
 * Links the lines, and leaves the caches as a long chase would. A step of the kernel is one load.
 * `line_bytes` may be 0 if it is unknown.
 */
struct kernel chase_prepare(struct chase *chase, char *base, size_t size_bytes, size_t line_bytes);

/*
 * Reads every line in the chase's order, but without waiting for each, and starts the chase again.
 * A chase that has lost its lines is too slow to win them back from others who share the cache.
 */
void chase_warm(void *chase);
