/* Fits the correction's weights to timed loops. */
#pragma once

#include "lib/table/model.h"

struct example {
    float inputs[DEMAND_COUNT];
    float factor; /* from its bound to its time */
};

/* The same examples give the same weights. */
void weights_fit(const struct example *examples, size_t count, struct model *model);
