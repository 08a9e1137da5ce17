/* Finding how little it takes to reach a unit's peak. Pure: the caller measures. */
#pragma once

#include "lib/timing/estimate.h"

/* The next thread count of 1, 2, 3, 4, 6, 8, 12 and so on, up to `most`. 0 after that. */
size_t search_next_threads(size_t threads, size_t most);

/* The index of the highest rate. Scaling is not monotonic, so every one counts. */
size_t search_best(const struct estimate *rates, size_t count);

/* The index of the first rate that is as good as the highest. */
size_t search_knee(const struct estimate *rates, size_t count);
