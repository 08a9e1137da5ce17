#include <malloc.h>
#include <sys/mman.h>

#include "lib/host/os.h"

void os_prefer_huge_pages(void *address, size_t size)
{
    madvise(address, size, MADV_HUGEPAGE);
}

void os_release_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
