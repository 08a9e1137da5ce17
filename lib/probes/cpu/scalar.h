/* Kernels that are about control flow or the core's queues, and so are the same on every ISA. */
#pragma once

#include "lib/base/base.h"

/* Long, so that the loop's own instructions, which may delay an add, hardly count. */
enum { CHAIN_STEPS_PER_TRIP = 128 };

/* Dependent adds. */
void scalar_chain(void *unused, uint64_t trips);

/*
 * Slow work between runs of no-ops, each run twice as long as the last. Work overlaps across the
 * runs that fit in the instruction window, so halving a window of any usual size slows it.
 */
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
