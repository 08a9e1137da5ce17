/*
 * The plausibility check: what must hold for any real chip, beyond the figures' errors. The daemon
 * publishes nothing that fails it, and `probectl verify` is the same check.
 */
#pragma once

#include "lib/profile/table.h"

/*
 * Moves each figure that breaks a rule from `table` to `rejected`, and puts a gap that names the
 * rule beside it there. A figure to compare with is taken from `known`, which may be NULL, if the
 * table lacks it.
 */
void plausibility_filter(struct table *table, const struct table *known, struct table *rejected);
