/* What tells one design of core from another, where hwloc does not say. */
#pragma once

#include "lib/base/base.h"

/* A field that the system does not tell is 0 or empty. */
struct design {
    uint64_t id;   /* equal for cores of one design */
    unsigned rank; /* higher for a faster design */
    char type[32]; /* such as "IntelAtom" */
    uint64_t l1d_bytes, l2_bytes;
    unsigned l2_cores; /* that share one */
};

/* Fills zeroed designs, by CPU number. `root` is "" but for a made-up machine. */
void os_read_designs(const char *root, struct design *designs, size_t count);
