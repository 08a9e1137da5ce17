/* Reading the levels of cache off a curve of costs over working sets. Pure. */
#pragma once

#include "lib/host/topology.h"

enum { CURVE_POINTS_MAX = 40 };

struct curve {
    size_t count;
    size_t sizes[CURVE_POINTS_MAX]; /* rising */
    double costs[CURVE_POINTS_MAX]; /* nanoseconds */
};

/* The working set after this one: 4, 8, 12, 16, 24, 32 KiB and so on, two to the octave. */
size_t curve_next_size(size_t size);

/* A working set that fits a level easily and defeats the one before. 0 if there is none. */
size_t curve_plateau(const struct cache caches[CACHE_LEVELS], enum cache_level level);

/* The largest working set that still costs about what the level does. 0 if it shows no plateau. */
size_t curve_usable(const struct curve *curve, const struct cache caches[CACHE_LEVELS],
                    enum cache_level level);

/* Whether a latency is that of a further level, though a set at least as large has been quicker. */
bool curve_contradicts(const struct curve *curve, size_t size, double cost);

/* Whether the curve ends beyond every cache, whatever sizes the system claims for them. */
bool curve_reaches_memory(const struct curve *curve, const struct cache caches[CACHE_LEVELS]);

/*
 * The size from which `challenger` stays clearly cheaper than `holder`; 0 if it never does. A cost
 * of 0 could not be timed, and counts for neither.
 */
size_t curve_crossover(const struct curve *holder, const struct curve *challenger);
