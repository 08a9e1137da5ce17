/* How much other programs use the CPUs that this one may run on. */
#pragma once

#include "lib/base/base.h"

enum { LOAD_CPUS_MAX = 1024 };

struct load_meter {
    const char *procfs;
    uint64_t cpus[LOAD_CPUS_MAX / 64]; /* a bit for each */
    double started_s, others_s;
};

/* Call before the thread is confined to one CPU. Starts the first interval. */
void load_init(struct load_meter *meter, const char *procfs);

void load_restart(struct load_meter *meter);

/* Whether the interval so far is long enough for the system's accounts to show load. */
bool load_is_ready(const struct load_meter *meter);

/* How many CPUs others kept busy in the interval, on average. Starts the next. */
double load_take(struct load_meter *meter);

/* Whether that many disturb a measurement of shared caches, memory or all cores. */
bool load_disturbs(const struct load_meter *meter, double busy_cpus);

/* Each OS provides these. The time is since boot, and 0 if the system does not tell. */
void os_allowed_cpus(struct load_meter *meter);
double os_busy_s(const struct load_meter *meter);
