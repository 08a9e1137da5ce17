#include "lib/probes/memory/curve.h"

#include <math.h>

#define SMALLEST_SET (4 * KIB)

/* A working set is too large for a level once about this share of its loads miss. */
static const double MISS_SHARE = 0.25;

/* Levels differ by more than this; points of one plateau by less. */
static const double STEP = 1.4;

static const double CLEAR_WIN = 0.95;

size_t curve_next_size(size_t size)
{
    if (size < 2 * SMALLEST_SET)
        return size + SMALLEST_SET;
    return size & (size - 1) ? size / 3 * 4 : size / 2 * 3;
}

size_t curve_plateau(const struct cache caches[CACHE_LEVELS], enum cache_level level)
{
    size_t below = level > 0 ? (size_t)caches[level - 1].size_bytes : 0;
    size_t half = (size_t)caches[level].size_bytes / 2;

    /* As small as will do, since a VM gets only a part of a shared cache. */
    size_t size = level > 0 ? size_min(half, 4 * below) : half;
    return size > below && size >= SMALLEST_SET ? size / SMALLEST_SET * SMALLEST_SET : 0;
}

/* The least cost from a size on. Noise only adds, and a larger set is never truly cheaper. */
static double cost_from(const struct curve *curve, size_t size)
{
    double least = curve->costs[curve->count - 1];

    for (size_t i = 0; i < curve->count; i++)
        if (curve->sizes[i] >= size)
            least = fmin(least, curve->costs[i]);
    return least;
}

size_t curve_usable(const struct curve *curve, const struct cache caches[CACHE_LEVELS],
                    enum cache_level level)
{
    size_t plateau = curve_plateau(caches, level);
    size_t next = level + 1 < CACHE_LEVELS ? curve_plateau(caches, level + 1) : 0;
    size_t usable = 0;

    if (plateau == 0 || curve->count == 0)
        return 0;
    double hit = cost_from(curve, plateau);
    double miss = cost_from(curve, next ? next : SIZE_MAX);
    if (miss < STEP * hit)
        return 0;
    for (size_t i = 0; i < curve->count && curve->sizes[i] <= caches[level].size_bytes; i++)
        if (cost_from(curve, curve->sizes[i]) <= hit + MISS_SHARE * (miss - hit))
            usable = curve->sizes[i];
    return usable;
}

bool curve_contradicts(const struct curve *curve, size_t size, double cost)
{
    return curve->count > 0 && curve->sizes[curve->count - 1] >= size &&
           cost > STEP * STEP * cost_from(curve, size);
}

bool curve_reaches_memory(const struct curve *curve, const struct cache caches[CACHE_LEVELS])
{
    size_t top = curve->count ? curve->sizes[curve->count - 1] : 0;
    enum cache_level last = CACHE_L3;

    while (last > 0 && caches[last].size_bytes == 0)
        last--;
    if (top == 0 || top >= 2 * caches[last].size_bytes)
        return top > 0;

    /* Otherwise it must have left the last plateau, and be level again. */
    double end = cost_from(curve, top);
    return end > 2 * STEP * cost_from(curve, curve_plateau(caches, last)) &&
           end < STEP * cost_from(curve, top / 2);
}

size_t curve_crossover(const struct curve *holder, const struct curve *challenger)
{
    size_t size = 0;

    for (size_t i = holder->count; i-- > 0;) {
        if (holder->costs[i] == 0 || challenger->costs[i] == 0)
            continue;
        if (challenger->costs[i] >= CLEAR_WIN * holder->costs[i])
            break;
        size = holder->sizes[i];
    }
    return size;
}
