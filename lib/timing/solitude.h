/*
 * Tells whether the core was ours alone.
 *
 * A core's other hardware thread, which in a VM belongs to a stranger, takes issue slots. The
 * canary is a stream of no-ops that fills them all, so its cost in cycles rises with any company.
 * Alone, it costs the same each time: the readings have a sharp peak, with nothing below it. That
 * peak is the floor, and it lies at a whole number of no-ops a cycle. With company throughout, the
 * readings form a smear, or a peak elsewhere, and no floor is found.
 */
#pragma once

#include "lib/base/base.h"

enum { SOLITUDE_BINS = 1200 };

/* Starts zeroed. */
struct solitude {
    uint32_t bins[SOLITUDE_BINS]; /* of the logarithm of the canary's cost */
    uint32_t count;
    double known_floor; /* from an earlier run, or 0 */
    bool any_width;     /* accept a floor that is not a whole number of no-ops a cycle */
    double floor;       /* the canary's cost in cycles when alone, or 0 while unknown */
};

void solitude_add(struct solitude *solitude, double canary_cycles);

bool solitude_is_alone(const struct solitude *solitude, double canary_cycles);
