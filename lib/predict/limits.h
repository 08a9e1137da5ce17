/* From a block's demands to its cycles, by the limits that were fitted to this core. */
#pragma once

#include "lib/table/model.h"

/*
 * A core does not reach a limit while others are near, so limits add up as a p-norm. With this p,
 * two equal ones cost 9% more than one.
 */
static inline float limits_power(float share)
{
    share *= share;
    share *= share;
    return share * share;
}

float limits_root(float sum);

/* The larger of the two bounds that need no fit. Nothing is predicted to be quicker. */
static inline float limits_bound(const float demands[DEMAND_COUNT])
{
    return demands[DEMAND_CHAIN] > demands[DEMAND_BUSIEST] ? demands[DEMAND_CHAIN] : demands[DEMAND_BUSIEST];
}

double limits_combine(const struct model *model, const float demands[DEMAND_COUNT]);
