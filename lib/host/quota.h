/* How much of the machine this process may use, whatever it can see. */
#pragma once

#include "lib/base/base.h"

struct quota {
    double cores;          /* the CPU quota; infinite if there is none */
    uint64_t memory_bytes; /* the least of what is free and what is allowed; 0 if unknown */
};

/* `root` is "" for the real system, or a directory that holds a copy of /proc and /sys. */
struct quota os_quota(const char *root);
