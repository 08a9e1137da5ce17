/* The trust check: what must hold for any real chip. Nothing is published without passing it. */
#pragma once

#include "lib/profile/table.h"

/*
 * Moves each figure that breaks a rule from `table` to `rejected`, and puts a gap that names the
 * rule beside it there.
 */
void trust_filter(struct table *table, struct table *rejected);
