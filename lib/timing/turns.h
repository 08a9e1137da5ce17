/*
 * Compares kernels that take turns. Pure: it sees nothing but times.
 *
 * On a core that is never idle for long, they run in quick rounds, so that all of one round meet
 * the same disturbance, and only the quickest rounds count. On an idle core, each is measured in
 * several passes, since the readings of one pass share a moment and a state of the core.
 */
#pragma once

#include "lib/timing/estimate.h"

enum { TURNS_KEPT = 5, TURNS_PASSES = 3 };

/* The quickest rounds so far. Starts zeroed, but for the first two fields. */
struct turns {
    size_t count; /* of kernels */
    double *ns;   /* room for TURNS_KEPT rounds */
    size_t kept;
    double slowness[TURNS_KEPT];
};

/* Takes a time for each kernel. A round with a time that is not above 0 does not count. */
void turns_add(struct turns *turns, const double *round_ns);

/* One kernel's median over the quickest rounds. Needs one round. */
double turns_median_ns(const struct turns *turns, size_t kernel);

/* The median of a kernel's costs in TURNS_PASSES passes, with an error that reaches them all. */
struct estimate turns_combine(const struct estimate *passes);
