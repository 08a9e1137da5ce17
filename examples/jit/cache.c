#include "cache.h"

#include <errno.h>
#include <inttypes.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emit.h"

static uint64_t fnv1a(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

/* The fingerprint stands for the costs alone. This is everything else that shapes the code. */
static uint64_t hash_inputs(const struct polynomial *polynomial)
{
    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    uint64_t hash = 0xcbf29ce484222325 + EMIT_VERSION;

    hash = fnv1a(hash, LLVM_VERSION_STRING, sizeof LLVM_VERSION_STRING);
    hash = fnv1a(hash, cpu, strlen(cpu) + 1);
    hash = fnv1a(hash, features, strlen(features) + 1);
    hash = fnv1a(hash, polynomial->coefficients, (polynomial->degree + 1) * sizeof(float));
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(features);
    return hash;
}

bool cache_locate(struct cache_entry *entry, const char *directory, uint64_t fingerprint,
                  const struct polynomial *polynomial)
{
    int length = snprintf(entry->path, sizeof entry->path, "%s/%016" PRIx64 "-%016" PRIx64 ".o",
                          directory, fingerprint, hash_inputs(polynomial));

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
