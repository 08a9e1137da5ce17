#include "tests/tools/saboteur.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#define INTERPOSE __attribute__((visibility("default")))

/* AddressSanitizer's allocator if it is there, and otherwise glibc's. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define DECLARE(result, name, ...)     \
    result __libc_##name(__VA_ARGS__); \
    __attribute__((weak, visibility("default"))) result __interceptor_##name(__VA_ARGS__)
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

DECLARE(void *, malloc, size_t size);
DECLARE(void *, calloc, size_t count, size_t size);
DECLARE(void *, realloc, void *block, size_t size);
DECLARE(void, free, void *block);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct saboteur saboteur;

static bool may_allocate(long new_blocks)
{
    if ((saboteur.keep_failing && saboteur.failures > 0) ||
        (saboteur.failing_in > 0 && --saboteur.failing_in == 0)) {
        saboteur.failures++;
        errno = ENOMEM;
        return false;
    }
    saboteur.live_blocks += new_blocks;
    return true;
}

INTERPOSE void *malloc(size_t size)
{
    return may_allocate(1) ? REAL(malloc)(size) : NULL;
}

INTERPOSE void *calloc(size_t count, size_t size)
{
    return may_allocate(1) ? REAL(calloc)(count, size) : NULL;
}

INTERPOSE void *realloc(void *block, size_t size)
{
    return may_allocate(block == NULL) ? REAL(realloc)(block, size) : NULL;
}

INTERPOSE void free(void *block)
{
    saboteur.live_blocks -= block != NULL;
    REAL(free)(block);
}

INTERPOSE ssize_t send(int fd, const void *data, size_t size, int flags)
{
    if (saboteur.send_after_hangup)
        poll(&(struct pollfd){.fd = fd}, 1, -1);
    return sendto(fd, data, size, flags, NULL, 0);
}

INTERPOSE ssize_t recv(int fd, void *data, size_t size, int flags)
{
    if (saboteur.receive_bytewise)
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    return recvfrom(fd, data, saboteur.receive_bytewise ? 1 : size, flags, NULL, NULL);
}
