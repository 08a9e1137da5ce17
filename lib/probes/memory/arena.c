#include "lib/probes/memory/arena.h"

#include <string.h>
#include <sys/mman.h>

#include "lib/host/os.h"

#define HUGE_PAGE (2 * MIB)
#define SIZE_LEAST (4 * MIB)
#define SIZE_USUAL (128 * MIB) /* also when no cache is reported, or memory is unknown */
#define SIZE_MOST (1024 * MIB)

enum { CACHE_MULTIPLE = 4, MEMORY_SHARE = 4 };

size_t arena_cache_bytes(const struct core_kind *kind, size_t cores)
{
    for (size_t level = CACHE_LEVELS; level-- > 0;) {
        const struct cache *cache = &kind->caches[level];
        size_t sharers = size_max(cache->cores, 1);

        if (cache->size_bytes > 0)
            return size_max(cache->size_bytes, cache->largest_bytes) *
                   ((cores + sharers - 1) / sharers);
    }
    return 0;
}

size_t arena_size_for(size_t cache_bytes, uint64_t memory_bytes)
{
    size_t wanted =
        size_max(SIZE_USUAL, CACHE_MULTIPLE * size_min(cache_bytes, SIZE_MOST / CACHE_MULTIPLE));
    uint64_t allowed = memory_bytes ? memory_bytes / MEMORY_SHARE : SIZE_USUAL;
    size_t size = (allowed < wanted ? (size_t)allowed : wanted) / HUGE_PAGE * HUGE_PAGE;

    return size >= SIZE_LEAST ? size : 0;
}

size_t arena_size_for_one_core(const struct arena *arena, const struct core_kind *kind)
{
    return size_min(arena->size, arena_size_for(arena_cache_bytes(kind, 1), UINT64_MAX));
}

bool arena_open(struct arena *arena, size_t size, probed_error *error)
{
    *arena = (struct arena){0};
    if (size == 0)
        return FAIL(error, PROBED_ERROR_NO_MEMORY, "too little memory is free to measure it");

    void *mapping =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return FAIL_ERRNO(error, "cannot map %zu MiB", size / MIB);
    *arena = (struct arena){.base = (char *)mapping +
                                    (HUGE_PAGE - (uintptr_t)mapping % HUGE_PAGE) % HUGE_PAGE,
                            .size = size,
                            .mapping = mapping,
                            .mapping_size = size + HUGE_PAGE};
    /* With small pages the curve would show the TLB as well as the caches. */
    os_prefer_huge_pages(arena->base, size);
    memset(arena->base, 1, size);
    return true;
}

void arena_close(struct arena *arena)
{
    if (arena->mapping)
        munmap(arena->mapping, arena->mapping_size);
    *arena = (struct arena){0};
}
