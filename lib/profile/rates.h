/*
 * Doubts live rates that are too low. Nothing shows a load in another VM, or two virtual CPUs that
 * share a core, except that a rate falls short of what the other figures promise or of its stored
 * value. Such a rate is noisy until several runs in a row have found it, and is then the lasting
 * state. Its `disagreeing_runs` is 1 more than the complete runs that found it.
 */
#pragma once

#include "lib/profile/draft.h"

/* Both take NULL. Whether a rate is low for good. */
bool rates_is_lasting(const struct figure *known);

/* The rate that a stored figure leads one to expect, or 0. */
double rates_stored(const struct figure *known);

/*
 * Judges a figure that a run has just measured, given the profile before that run and with it.
 * Returns whether it changed the figure.
 */
bool rates_judge(struct figure *fresh, bool run_complete, const struct draft *last,
                 const struct draft *next);
