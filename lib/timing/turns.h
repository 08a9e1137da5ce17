/*
 * Compares kernels that take turns. Pure: it sees nothing but times.
 *
 * On a core that is never idle for long, each one's quickest turn counts, since a disturbance only
 * adds time. On an idle core, each is measured in several passes, since the readings of one pass
 * share a moment and a state of the core.
 */
#pragma once

#include "lib/timing/estimate.h"

enum { TURNS_PASSES = 3 };

/* The quicker of two times, either of which is not above 0 if it could not be taken. */
double turns_quicker(double a_ns, double b_ns);

/* The median of a kernel's costs in TURNS_PASSES passes, with an error that reaches them all. */
struct estimate turns_combine(const struct estimate *passes);
