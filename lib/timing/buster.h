/* The cache buster: pushes everything else out of a core's caches. */
#pragma once

#include "lib/base/base.h"

/* How much has to be walked to empty caches of this total size, as replacement is not exact. */
size_t buster_size(size_t cache_bytes);

/* Reads one byte of each cache line. Returns their sum. */
uint64_t buster_walk(const void *buffer, size_t size_bytes);
