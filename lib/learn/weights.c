/*
 * Minimises the mean relative error by Adam, a kind of stochastic gradient descent. Weights stay at
 * or above 0, so that more work is never predicted to take less time.
 */
#include "lib/learn/weights.h"

#include <math.h>

#include "lib/base/random.h"
#include "lib/predict/limits.h"

enum { STEPS = 12000, BATCH = 64 };

static const float RATE = 0.01F, MOMENTUM = 0.9F, MEMORY = 0.99F, EPSILON = 1e-6F;

/* An error below this is mostly noise, and pulls less. */
static const float SMALL_ERROR = 0.02F;

/* Of two fits that are as good, the one with fewer weights holds better for other loops. */
static const float SPARSITY = 2e-4F;

struct fit {
    float weights[DEMAND_COUNT][MODEL_LIMITS];
    float gradient[DEMAND_COUNT][MODEL_LIMITS];
    float mean[DEMAND_COUNT][MODEL_LIMITS], square[DEMAND_COUNT][MODEL_LIMITS];
    float scales[DEMAND_COUNT]; /* a usual value, where it is not 0 */
    uint64_t random;
};

static void find_scales(struct fit *fit, const struct example *examples, size_t count)
{
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++) {
        double sum = 0;
        double squares = 0;

        for (const struct example *each = examples; each < examples + count; each++) {
            sum += each->demands[demand];
            squares += (double)each->demands[demand] * each->demands[demand];
        }
        fit->scales[demand] = sum > 0 ? (float)(squares / sum) : 0;
    }
}

/* Each limit starts as a few of the demands of one loop, which together nearly bound it. */
static void start_limit(struct fit *fit, size_t limit, const struct example *example)
{
    float sum = EPSILON;

    for (size_t demand = 0; demand < DEMAND_COUNT; demand++) {
        float share = (float)random_unit(&fit->random);

        if (example->demands[demand] > 0)
            fit->weights[demand][limit] = limits_power(share) / fit->scales[demand];
        sum += fit->weights[demand][limit] * example->demands[demand];
    }
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++)
        fit->weights[demand][limit] *= 0.7F / sum;
}

static void add_gradient(struct fit *fit, const struct example *example)
{
    float limits[MODEL_LIMITS] = {0};
    uint8_t present[DEMAND_COUNT];
    size_t count = 0;
    float sum = 1;

    for (size_t demand = 0; demand < DEMAND_COUNT; demand++) {
        present[count] = (uint8_t)demand;
        count += example->demands[demand] > 0;
    }
    for (const uint8_t *demand = present; demand < present + count; demand++)
        for (size_t i = 0; i < MODEL_LIMITS; i++)
            limits[i] += example->demands[*demand] * fit->weights[*demand][i];
    for (size_t i = 0; i < MODEL_LIMITS; i++)
        sum += limits_power(limits[i]);

    float ratio = limits_root(sum) / example->cycles;
    float pull = fminf(1, fmaxf(-1, (ratio - 1) / SMALL_ERROR)) / sum / BATCH;
    for (size_t i = 0; i < MODEL_LIMITS; i++)
        limits[i] = pull * limits_power(limits[i] + EPSILON * 1000) / (limits[i] + EPSILON * 1000);
    for (const uint8_t *demand = present; demand < present + count; demand++)
        for (size_t i = 0; i < MODEL_LIMITS; i++)
            fit->gradient[*demand][i] += example->demands[*demand] * limits[i];
}

static void descend(struct fit *fit, float rate)
{
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++) {
        float scale = fit->scales[demand];

        for (size_t i = 0; scale > 0 && i < MODEL_LIMITS; i++) {
            float gradient = fit->gradient[demand][i] / scale + SPARSITY;
            float *mean = &fit->mean[demand][i];
            float *square = &fit->square[demand][i];

            *mean += (1 - MOMENTUM) * (gradient - *mean);
            *square += (1 - MEMORY) * (gradient * gradient - *square);

            float weight = fit->weights[demand][i] - rate / scale * *mean / (sqrtf(*square) + EPSILON);
            fit->weights[demand][i] = weight > 0 ? weight : 0;
            fit->gradient[demand][i] = 0;
        }
    }
}

void weights_fit(const struct example *examples, size_t count, struct model *model)
{
    struct fit fit = {0};

    find_scales(&fit, examples, count);
    for (size_t limit = 0; limit < MODEL_LIMITS; limit++)
        start_limit(&fit, limit, &examples[random_next(&fit.random) % count]);
    for (size_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < BATCH; i++)
            add_gradient(&fit, &examples[random_next(&fit.random) % count]);
        descend(&fit, RATE * (float)(STEPS - step) / STEPS);
    }
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++)
        for (size_t i = 0; i < MODEL_LIMITS; i++)
            model->weights[demand][i] = (uint16_t)fminf(UINT16_MAX, roundf(fit.weights[demand][i] * COST_SCALE));
}
