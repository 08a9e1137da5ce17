/*
 * Tells whether the core was ours alone. Its other hardware thread, which in a VM belongs to a
 * stranger, takes two things, and a small kernel watches each.
 *
 * Issue slots: the canary is a stream of no-ops that fills them all. Alone, it costs the same each
 * time, so its readings have a sharp peak with nothing below it, at a whole number of no-ops a
 * cycle. That peak is the floor. With company throughout they form a smear, and there is no floor.
 *
 * Half of the instruction window, even while it only waits for memory: the window kernel overlaps
 * slow work as far as the window reaches, so it then takes much longer than at its best.
 */
#pragma once

#include "lib/base/base.h"

enum { SOLITUDE_BINS = 1200, SOLITUDE_WINDOWS = 8 };

/* What the two kernels cost at one moment, in cycles a step. */
struct company {
    double canary, window;
};

/* Starts zeroed. */
struct solitude {
    double known_floor; /* from an earlier run, or 0 */
    bool any_width;     /* accept a floor that is not a whole number of no-ops a cycle */

    double floor;   /* 0 while there is none */
    unsigned epoch; /* rises whenever what counts as alone may have changed */
    uint32_t count;
    uint32_t bins[SOLITUDE_BINS];          /* of the logarithm of the canary's cost */
    double best_windows[SOLITUDE_WINDOWS]; /* sorted; the last is trusted, as a few may be flukes */
    double binned_window;                  /* the best when the bins were last emptied */
};

void solitude_add(struct solitude *solitude, struct company company);

bool solitude_is_alone(const struct solitude *solitude, struct company company);
