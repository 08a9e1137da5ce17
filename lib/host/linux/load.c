#include "lib/host/load.h"

#include <ctype.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* The columns of /proc/stat. Time that the hypervisor stole counts as load. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };

void os_allowed_cpus(struct load_meter *meter)
{
    cpu_set_t set;
    bool known = sched_getaffinity(0, sizeof set, &set) == 0;

    for (size_t cpu = 0; cpu < LOAD_CPUS_MAX; cpu++)
        if (!known || CPU_ISSET(cpu, &set))
            meter->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static double busy_ticks(const struct load_meter *meter, char *numbers)
{
    unsigned long cpu = strtoul(numbers, &numbers, 10);
    double busy = 0;

    if (cpu >= LOAD_CPUS_MAX || !(meter->cpus[cpu / 64] >> cpu % 64 & 1))
        return 0;
    for (int column = 0; column < COLUMNS; column++) {
        double ticks = (double)strtoull(numbers, &numbers, 10);

        busy += column == IDLE || column == IOWAIT ? 0 : ticks;
    }
    return busy;
}

double os_busy_s(const struct load_meter *meter)
{
    char path[PATH_SIZE];
    char line[256];
    double ticks = 0;

    text_format(path, sizeof path, "%s/stat", meter->procfs);
    FILE *in = fopen(path, "re");
    if (!in)
        return 0;
    while (fgets(line, sizeof line, in) && text_starts(line, "cpu"))
        if (isdigit((unsigned char)line[3]))
            ticks += busy_ticks(meter, line + 3);
    fclose(in);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}
