/* Fits the weights of the limits to timed loops. */
#pragma once

#include "lib/table/model.h"

/* Both are shares of the loop's bound (limits_bound()). */
struct example {
    float demands[DEMAND_COUNT];
    float cycles;
};

/* The same examples give the same weights on any machine. */
void weights_fit(const struct example *examples, size_t count, struct model *model);
