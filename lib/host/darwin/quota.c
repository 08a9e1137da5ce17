#include "lib/host/quota.h"

#include <mach/mach.h>
#include <math.h>

/* What can be had without compressing or swapping: free, file-backed and purgeable pages. */
static uint64_t available_bytes(void)
{
    mach_port_t host = mach_host_self();
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    vm_statistics64_data_t pages;
    vm_size_t page_bytes;
    bool known =
        host_page_size(host, &page_bytes) == KERN_SUCCESS &&
        host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count) == KERN_SUCCESS;

    mach_port_deallocate(mach_task_self(), host);
    if (!known)
        return 0;

    /* Pages that were read ahead count both as free and as file-backed. */
    uint64_t unused = pages.free_count - size_min(pages.speculative_count, pages.free_count);
    return (unused + pages.external_page_count + pages.purgeable_count) * page_bytes;
}

/* macOS has no control groups. */
struct quota os_quota(const char *root)
{
    (void)root;
    return (struct quota){INFINITY, available_bytes()};
}
