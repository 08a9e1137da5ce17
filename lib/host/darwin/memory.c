#include <malloc/malloc.h>

#include "lib/host/os.h"

/* macOS takes no such advice for memory that is already mapped, and Apple silicon has none. */
void os_prefer_huge_pages(void *address, size_t size)
{
    (void)address;
    (void)size;
}

void os_release_memory(void)
{
    malloc_zone_pressure_relief(NULL, 0);
}
