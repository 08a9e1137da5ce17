/* The one large buffer of the memory group. */
#pragma once

#include "lib/host/topology.h"

struct arena {
    char *base; /* aligned for huge pages */
    size_t size;
    void *mapping;
    size_t mapping_size;
};

/* All the cache of the last level that the cores have between them; 0 if it is not reported. */
size_t arena_cache_bytes(const struct core_kind *kind, size_t cores);

/* Several times that cache, within a quarter of the memory (0 if unknown). 0 if none fits. */
size_t arena_size_for(size_t cache_bytes, uint64_t memory_bytes);

/* As much of the arena as one core needs to outrun its caches. */
size_t arena_size_for_one_core(const struct arena *arena, const struct core_kind *kind);

/* Touches every page, which puts them on the calling thread's node. */
bool arena_open(struct arena *arena, size_t size, probed_error *error);
void arena_close(struct arena *arena);
