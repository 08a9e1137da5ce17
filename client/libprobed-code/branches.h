/* Keeps the branch predictor's memory of other code out of a function's cost. */
#pragma once

#include "lib/timing/stopwatch.h"
#include "probed_code.h"

/*
 * An indirect branch that has once had a second target is predicted more slowly for as long as the
 * core remembers it. Lazy binding does that to every call into a shared library, and timing does it
 * to the timer's own call. This displaces the core's memory of them, in about 0.15 ms.
 */
void branches_forget(void);

/* A loop that calls the candidate. Neighbouring indices get different call instructions. */
struct kernel branches_call_loop(const probed_candidate *candidate, size_t index);
