/* What a block's accesses mean for the L1 cache. Pure. */
#pragma once

#include "lib/isa/trace.h"

/* For how many repetitions, up to `most`, its regular accesses stay in any core's L1 and TLB. */
size_t footprint_repetitions(const struct traced *traced, size_t count, size_t most);

/*
 * How many pairs of a load and a recent store to another array have the same place in their pages.
 * A core compares only those bits at first, and so makes such a load wait (4K aliasing).
 */
size_t footprint_false_aliases(const struct traced *traced, size_t count);
