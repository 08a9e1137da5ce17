#include "cache.h"

#include <errno.h>
#include <inttypes.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

/* Raise it when the JIT changes the code that it makes. */
enum { JIT_VERSION = 2 };

/* FNV-1a, with the terminator. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}

/* The fingerprint stands for the costs alone. This is everything else that shapes the code. */
static uint64_t hash_inputs(const struct loop *loop)
{
    uint64_t hash = hash_text(0xcbf29ce484222325 + JIT_VERSION, LLVM_VERSION_STRING);

    hash = hash_text(hash_text(hash, host_get()->cpu), host_get()->features);
    for (unsigned i = 0; i < FORMS_MAX && loop->forms[i].ir; i++)
        hash = hash_text(hash, loop->forms[i].ir);
    return hash;
}

bool cache_locate(struct cache_entry *entry, const char *directory, uint64_t fingerprint,
                  const struct loop *loop)
{
    int length = snprintf(entry->path, sizeof entry->path,
                          "%s/%016" PRIx64 "-%016" PRIx64 "-%s-%" PRIu64 ".o", directory,
                          fingerprint, hash_inputs(loop), loop->name, loop->length);

    errno = ENAMETOOLONG;
    if (length < PATH_MAX && (mkdir(directory, 0700) == 0 || errno == EEXIST))
        return true;
    fprintf(stderr, "cannot cache in %s: %s\n", directory, strerror(errno));
    return false;
}

LLVMMemoryBufferRef cache_read(const struct cache_entry *entry)
{
    LLVMMemoryBufferRef object;
    char *message;

    if (!LLVMCreateMemoryBufferWithContentsOfFile(entry->path, &object, &message))
        return object;
    LLVMDisposeMessage(message);
    return NULL;
}

/* By renaming, so that another process never reads half a file. */
void cache_write(const struct cache_entry *entry, LLVMMemoryBufferRef object)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    size_t size = LLVMGetBufferSize(object);

    snprintf(draft, sizeof draft, "%s.XXXXXX", entry->path);
    int fd = mkstemp(draft);
    if (fd < 0 || write(fd, LLVMGetBufferStart(object), size) != (ssize_t)size ||
        rename(draft, entry->path) != 0) {
        fprintf(stderr, "cannot write %s: %s\n", entry->path, strerror(errno));
        if (fd >= 0)
            unlink(draft);
    }
    if (fd >= 0)
        close(fd);
}
