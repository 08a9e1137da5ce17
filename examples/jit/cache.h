/* Object files on disk, named after the fingerprint of the figures that shaped them. */
#ifndef JIT_CACHE_H
#define JIT_CACHE_H

#include <limits.h>
#include <llvm-c/Core.h>

#include <stdbool.h>

#include "loop.h"

struct cache_entry {
    char path[PATH_MAX];
};

/* Makes the directory if need be, or says why not. Its files get run: keep it private. */
bool cache_locate(struct cache_entry *entry, const char *directory, uint64_t fingerprint,
                  const struct loop *loop);

/* NULL on a miss. */
LLVMMemoryBufferRef cache_read(const struct cache_entry *entry);

/* A failure costs only a later compilation, so it is a warning. */
void cache_write(const struct cache_entry *entry, LLVMMemoryBufferRef object);

#endif
