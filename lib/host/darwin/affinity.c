#include <pthread.h>
#include <pthread/qos.h>
#include <sched.h>

#include "lib/host/darwin/sysctl.h"
#include "lib/host/os.h"

/* There are no affinity masks. */
void os_use_all_cpus(void)
{
}

/* Placing goes by kind here, so any number will do. */
size_t os_fastest_cpus(unsigned *cpus, size_t count_max)
{
    cpus[0] = 0;
    return size_min(1, count_max);
}

/* Background work stays on the slowest cores. The other classes only prefer faster ones. */
static qos_class_t class_for(size_t kind_rank)
{
    if (kind_rank == 0)
        return QOS_CLASS_USER_INTERACTIVE;
    return kind_rank + 1 < sysctl_number("hw.nperflevels") ? QOS_CLASS_UTILITY
                                                           : QOS_CLASS_BACKGROUND;
}

bool os_place_thread(unsigned cpu, size_t kind_rank)
{
    (void)cpu;
    if (pthread_set_qos_class_self_np(class_for(kind_rank), 0) != 0)
        return false;
    sched_yield(); /* a chance for the scheduler to act on it */
    return true;
}

int os_roaming_cpu(void)
{
    size_t cpu;

    return pthread_cpu_number_np(&cpu) == 0 ? (int)cpu : -1;
}
