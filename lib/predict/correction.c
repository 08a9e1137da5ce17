#include "lib/predict/correction.h"

#include <math.h>

/* A network says little about inputs far beyond those that it has seen. */
static const float INPUT_MOST = 12;
static const double FACTOR_LEAST = 0.6, FACTOR_MOST = 3;

/* Code outside loops varies more than the few such blocks that the fit has seen. */
static const double STRAIGHT_FACTOR_MOST = 1.4;

/* A factor this near 1 is the fit's noise, on a block that does reach its bound. */
static const double NEGLIGIBLE = 0.02;

float correction_bound(const float demands[DEMAND_COUNT])
{
    return fmaxf(demands[DEMAND_CHAIN], demands[DEMAND_BUSIEST]);
}

void correction_inputs(const float demands[DEMAND_COUNT], float inputs[DEMAND_COUNT])
{
    float bound = correction_bound(demands);

    for (size_t i = 0; i < DEMAND_COUNT; i++)
        inputs[i] = demands[i] < INPUT_MOST * bound ? demands[i] / bound : INPUT_MOST;
    inputs[DEMAND_CONSTANT] = 1;
}

double correction_factor(const struct model *model, const float inputs[DEMAND_COUNT])
{
    float units[MODEL_UNITS] = {0};
    float sum = 0;

    for (size_t demand = 0; demand < DEMAND_COUNT; demand++)
        for (size_t i = 0; inputs[demand] > 0 && i < MODEL_UNITS; i++)
            units[i] += inputs[demand] * (float)model->weights[demand][i];
    for (size_t i = 0; i < MODEL_UNITS; i++)
        sum += units[i] > 0 ? units[i] * (float)model->weights[DEMAND_OUTPUT][i] : 0;

    double most = inputs[DEMAND_LOOP] > 0 ? FACTOR_MOST : STRAIGHT_FACTOR_MOST;
    double logarithm = sum * CORRECTION_OUTPUT_SCALE / COST_SCALE / COST_SCALE;
    return fabs(logarithm) < NEGLIGIBLE ? 1 : fmin(most, fmax(FACTOR_LEAST, exp(logarithm)));
}
