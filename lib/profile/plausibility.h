/*
 * The plausibility check: what must hold for any real chip, beyond the figures' errors. The daemon
 * publishes nothing that fails it, and `probectl verify` is the same check.
 */
#pragma once

#include "lib/profile/draft.h"

/*
 * Moves each figure that breaks a rule from `draft` to `rejected`, and puts a gap that names the
 * rule beside it there. A figure to compare with is taken from `known`, which may be NULL, if the
 * draft lacks it.
 */
void plausibility_filter(struct draft *draft, const struct draft *known, struct draft *rejected);
