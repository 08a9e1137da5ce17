#include "lib/probes/gpu/scaling.h"

#include <math.h>

/* A pair counts for the kernel if the full time is this many times the brief one. */
static const double GROWTH = 1.5;

/*
 * Even if noise made a folded loop win one pair in three, it would reach the goal in under one test
 * of 20,000. An honest one that wins nine in ten seldom needs 20 pairs.
 */
enum { WIN = 1, LOSS = -2, GOAL = 10, HOPELESS = -12 };

double scaling_ratio(const struct scaling_pair *pairs, size_t count)
{
    struct scaling_pair least = {INFINITY, INFINITY};

    for (size_t i = 0; i < count; i++) {
        least.full_s = fmin(least.full_s, pairs[i].full_s);
        least.brief_s = fmin(least.brief_s, pairs[i].brief_s);
    }
    return least.full_s / least.brief_s;
}

enum scaling scaling_judge(const struct scaling_pair *pairs, size_t count)
{
    int score = 0;

    for (size_t i = 0; i < count; i++)
        score += pairs[i].full_s >= GROWTH * pairs[i].brief_s ? WIN : LOSS;
    if (score >= GOAL && scaling_ratio(pairs, count) >= GROWTH)
        return SCALING_GROWS;
    return score <= HOPELESS || count >= SCALING_PAIRS_MAX ? SCALING_FLAT : SCALING_UNDECIDED;
}
