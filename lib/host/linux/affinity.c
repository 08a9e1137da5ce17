#include <sched.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

void os_use_all_cpus(void)
{
    cpu_set_t all[8];

    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all);
}

bool os_place_thread(unsigned cpu, size_t kind_rank)
{
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    cpu_set_t *set = CPU_ALLOC(cpu + 1);

    (void)kind_rank;
    if (!set)
        return false;
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    bool placed = sched_setaffinity(0, size, set) == 0;
    CPU_FREE(set);
    return placed;
}

/* 0 if the system does not tell. */
static double top_speed(unsigned cpu)
{
    char text[32];
    double khz = 0;

    if (file_read_text(text, sizeof text, "/sys/devices/system/cpu/cpu%u/cpufreq/cpuinfo_max_freq",
                       cpu))
        text_to_number(text, &khz);
    return khz;
}

/* From the last down, since the first takes most interrupts. */
size_t os_fastest_cpus(unsigned *cpus, size_t count_max)
{
    const double same_kind = 1.1; /* the cores of one kind differ a little too */
    double fastest = 0;
    size_t count = 0;
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 0;
    for (unsigned cpu = CPU_SETSIZE; cpu-- > 0;) {
        double speed = CPU_ISSET(cpu, &allowed) ? top_speed(cpu) : -1;

        if (speed > fastest * same_kind) {
            fastest = speed;
            count = 0;
        }
        if (speed * same_kind >= fastest && count < count_max)
            cpus[count++] = cpu;
    }
    return count;
}

/* The kernel enforces a mask. Where it refuses one, the topology is another machine's. */
int os_roaming_cpu(void)
{
    return -1;
}
