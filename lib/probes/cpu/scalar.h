/* Kernels that are about control flow or the core's queues, and so are the same on every ISA. */
#pragma once

#include "lib/base/base.h"

/* Each trip is slow work and a run of no-ops. The larger the window, the more trips overlap. */
void scalar_window(void *unused, uint64_t trips);

enum { BRANCHES_PER_TRIP = 32 };

struct branches {
    uint64_t random;  /* carries on from call to call, so that no predictor can learn it */
    uint32_t varying; /* which branches follow the random bits */
    uint32_t fixed;   /* and which way the others go */
    uint64_t taken;
};

/* Each trip is one conditional branch for each bit. Counts those that were taken. */
void scalar_branches(void *branches, uint64_t trips);
