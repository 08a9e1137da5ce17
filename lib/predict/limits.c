#include "lib/predict/limits.h"

#include <math.h>

float limits_root(float sum)
{
    return sqrtf(sqrtf(sqrtf(sum)));
}

double limits_combine(const struct model *model, const float demands[DEMAND_COUNT])
{
    float bound = limits_bound(demands);
    float limits[MODEL_LIMITS] = {0};
    float sum = 1;

    if (bound <= 0)
        return 0;
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++)
        for (size_t i = 0; i < MODEL_LIMITS; i++)
            limits[i] += demands[demand] * (float)model->weights[demand][i];
    for (size_t i = 0; i < MODEL_LIMITS; i++)
        sum += limits_power(limits[i] / COST_SCALE / bound);
    return bound * limits_root(sum);
}
