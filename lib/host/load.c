#include "lib/host/load.h"

#include <math.h>

#include "lib/base/clock.h"

/* The system counts in hundredths of a second. */
static const double INTERVAL_MIN_S = 0.25;

/* Above what an idle desktop uses, and below one busy program that shares a CPU with us. */
static const double DISTURBING_CPUS = 0.4, DISTURBING_SHARE = 0.1;

static double others_s(const struct load_meter *meter)
{
    return os_busy_s(meter) - clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
}

void load_init(struct load_meter *meter, const char *procfs)
{
    *meter = (struct load_meter){.procfs = procfs};
    os_allowed_cpus(meter);
    load_restart(meter);
}

void load_restart(struct load_meter *meter)
{
    meter->started_s = clock_monotonic();
    meter->others_s = others_s(meter);
}

bool load_is_ready(const struct load_meter *meter)
{
    return clock_monotonic() - meter->started_s >= INTERVAL_MIN_S;
}

double load_take(struct load_meter *meter)
{
    struct load_meter last = *meter;

    load_restart(meter);
    return (meter->others_s - last.others_s) /
           fmax(INTERVAL_MIN_S, meter->started_s - last.started_s);
}

bool load_disturbs(const struct load_meter *meter, double busy_cpus)
{
    int count = 0;

    for (size_t i = 0; i < COUNT(meter->cpus); i++)
        count += __builtin_popcountll(meter->cpus[i]);
    return busy_cpus > fmax(DISTURBING_CPUS, DISTURBING_SHARE * count);
}
