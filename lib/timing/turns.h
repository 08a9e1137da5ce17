/*
 * Compares kernels on a core that is never idle for long. They run in quick turns, so that all of
 * one round meet the same disturbance, and only the quickest rounds count.
 */
#pragma once

#include "lib/base/base.h"

enum { TURNS_ROUNDS_MAX = 48 };

/*
 * `ns` has `count` times for each round in turn, and 0 for one that could not be taken. Gives each
 * kernel's median over the quickest third of the whole rounds. False if no round is whole.
 */
bool turns_summarise(const double *ns, size_t rounds, size_t count, double *medians_ns);
