#include "lib/host/load.h"

#include <mach/mach.h>
#include <unistd.h>

/* macOS has no affinity masks. */
void os_allowed_cpus(struct load_meter *meter)
{
    long count = sysconf(_SC_NPROCESSORS_ONLN);

    for (long cpu = 0; cpu < count && cpu < LOAD_CPUS_MAX; cpu++)
        meter->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

double os_busy_s(const struct load_meter *meter)
{
    mach_port_t host = mach_host_self();
    mach_msg_type_number_t count = HOST_CPU_LOAD_INFO_COUNT;
    host_cpu_load_info_data_t load;
    bool known =
        host_statistics(host, HOST_CPU_LOAD_INFO, (host_info_t)&load, &count) == KERN_SUCCESS;

    (void)meter;
    mach_port_deallocate(mach_task_self(), host);
    if (!known)
        return 0;
    return ((double)load.cpu_ticks[CPU_STATE_USER] + load.cpu_ticks[CPU_STATE_NICE] +
            load.cpu_ticks[CPU_STATE_SYSTEM]) /
           (double)sysconf(_SC_CLK_TCK);
}
