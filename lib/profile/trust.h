/* The trust check: what must hold for any real chip. Nothing is published without passing it. */
#pragma once

#include "lib/profile/table.h"

/*
 * Moves each figure that breaks a rule from `table` to `rejected`, and puts a gap that names the
 * rule beside it there. A figure to compare with is taken from `known` if the table lacks it.
 */
void trust_filter(struct table *table, const struct table *known, struct table *rejected);

/*
 * The check for a whole profile from elsewhere. Beyond the above, units must be right and no peak
 * may pass what the core's units allow. Keys from a later release are passed over.
 */
void trust_audit(struct table *table, struct table *rejected);
