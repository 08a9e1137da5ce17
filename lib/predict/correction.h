/*
 * No core reaches a block's bound exactly: units share pipes, schedulers fill, and results collide.
 * The correction is the factor between the two. It is a network with one layer of rectified units,
 * whose inputs are the demands, and whose weights are fitted to loops that were timed on this core.
 */
#pragma once

#include "lib/table/model.h"

/* The output is a logarithm, and so small that its weights would be too coarse in thousandths. */
#define CORRECTION_OUTPUT_SCALE 0.125F

/* The larger of the two bounds that need no fit. */
float correction_bound(const float demands[DEMAND_COUNT]);

/* As shares of that bound, which must be above 0. */
void correction_inputs(const float demands[DEMAND_COUNT], float inputs[DEMAND_COUNT]);

/* 1 for a model that has no weights. */
double correction_factor(const struct model *model, const float inputs[DEMAND_COUNT]);
