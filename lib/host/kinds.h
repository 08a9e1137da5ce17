/*
 * Sorts cores into kinds. Cores of one design with the same private caches are one kind, whatever
 * clock or capacity each claims. Pure.
 */
#pragma once

#include "lib/host/design.h"
#include "lib/host/topology.h"

/* One physical core. What the system does not report is 0. */
struct core_report {
    unsigned cpu, threads;
    bool lacks_siblings;
    struct design design;
    double capacity, max_ghz;
    int efficiency; /* hwloc's rank, which is higher for faster cores; -1 if it has none */
    struct cache caches[CACHE_LEVELS];
    const char *model;
};

/* Sets the topology's kinds and `all`. False without memory. */
bool kinds_sort(const struct core_report *cores, size_t count, struct topology *topology);

bool cores_add(struct cores *cores, unsigned cpu);
