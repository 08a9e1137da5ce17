/* Minimises the mean relative error by Adam, a kind of stochastic gradient descent. */
#include "lib/learn/weights.h"

#include <math.h>

#include "lib/base/random.h"
#include "lib/predict/correction.h"

enum { STEPS = 7000, BATCH = 96 };

/* The units are several small networks, each fitted alone. Their mean errs less than a large one.
 */
enum { MEMBER_UNITS = 16 };

/* The decay keeps weights small, which makes them hold for loops of other kinds. */
static const float RATE = 0.015F, DECAY = 2e-4F, FIRST_WEIGHT = 0.3F;
static const float MOMENTUM = 0.9F, MEMORY = 0.99F, EPSILON = 1e-6F;

/* An error below this is mostly noise, and pulls less. */
static const float SMALL_ERROR = 0.02F;

struct row {
    float weights[MODEL_UNITS], gradient[MODEL_UNITS], mean[MODEL_UNITS], square[MODEL_UNITS];
    float scale;  /* a usual input, where it is not 0 */
    float centre; /* the mean input */
};

/* A demand that no loop has keeps weights of 0. */
static void start(struct row *rows, const struct example *examples, size_t count, uint64_t *random)
{
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++) {
        struct row *row = &rows[demand];
        double sum = 0;
        double squares = 0;

        for (const struct example *each = examples; each < examples + count; each++) {
            sum += each->inputs[demand];
            squares += (double)each->inputs[demand] * each->inputs[demand];
        }
        row->scale = demand == DEMAND_OUTPUT ? 1 : sum > 0 ? (float)(squares / sum) : 0;
        row->centre = demand == DEMAND_CONSTANT ? 0 : (float)(sum / (double)count);
        for (size_t i = 0; row->scale > 0 && demand != DEMAND_CONSTANT && i < MODEL_UNITS; i++) {
            row->weights[i] = FIRST_WEIGHT * (float)(2 * random_unit(random) - 1) / row->scale;
            rows[DEMAND_CONSTANT].weights[i] -= row->centre * row->weights[i];
        }
    }
}

static void add_scaled(float *restrict sums, const float *restrict terms, float factor)
{
    for (size_t i = 0; i < MODEL_UNITS; i++)
        sums[i] += factor * terms[i];
}

static void add_gradient(struct row *rows, const struct example *example)
{
    struct row *output = &rows[DEMAND_OUTPUT];
    float units[MODEL_UNITS] = {0};
    uint8_t present[DEMAND_COUNT];
    float wanted = logf(example->factor);
    size_t count = 0;

    for (size_t demand = 0; demand < DEMAND_COUNT; demand++) {
        present[count] = (uint8_t)demand;
        count += example->inputs[demand] > 0;
    }
    for (const uint8_t *demand = present; demand < present + count; demand++)
        add_scaled(units, rows[*demand].weights, example->inputs[*demand]);
    for (size_t first = 0; first < MODEL_UNITS; first += MEMBER_UNITS) {
        float sum = 0;

        for (size_t i = first; i < first + MEMBER_UNITS; i++) {
            units[i] = units[i] > 0 ? units[i] : 0;
            sum += units[i] * output->weights[i];
        }

        float miss = sum * CORRECTION_OUTPUT_SCALE - wanted;
        float pull = fminf(1, fmaxf(-1, miss / SMALL_ERROR)) * CORRECTION_OUTPUT_SCALE / BATCH;
        for (size_t i = first; i < first + MEMBER_UNITS; i++) {
            output->gradient[i] += pull * units[i];
            units[i] = units[i] > 0 ? pull * output->weights[i] : 0;
        }
    }
    for (const uint8_t *demand = present; demand < present + count; demand++)
        add_scaled(rows[*demand].gradient, units, example->inputs[*demand]);
}

/* As if the input had its mean taken off, which makes the descent far quicker. */
static void descend(struct row *row, struct row *constant, float rate)
{
    for (size_t i = 0; i < MODEL_UNITS; i++) {
        float gradient = (row->gradient[i] - row->centre * constant->gradient[i]) / row->scale +
                         (row == constant ? 0 : DECAY * row->weights[i] * row->scale);

        row->mean[i] += (1 - MOMENTUM) * (gradient - row->mean[i]);
        row->square[i] += (1 - MEMORY) * (gradient * gradient - row->square[i]);

        float change = rate / row->scale * row->mean[i] / (sqrtf(row->square[i]) + EPSILON);
        row->weights[i] -= change;
        constant->weights[i] += row->centre * change;
        row->gradient[i] = 0;
    }
}

void weights_fit(const struct example *examples, size_t count, struct model *model)
{
    struct row rows[DEMAND_COUNT] = {0};
    struct row *constant = &rows[DEMAND_CONSTANT];
    uint64_t random = 0;

    start(rows, examples, count, &random);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < BATCH; i++)
            add_gradient(rows, &examples[random_next(&random) % count]);

        float rate = RATE * (float)(STEPS - step) / STEPS;
        for (struct row *row = rows; row < rows + DEMAND_COUNT; row++)
            if (row->scale > 0 && row != constant)
                descend(row, constant, rate);
        descend(constant, constant, rate);
    }
    for (size_t i = 0; i < MODEL_UNITS; i++)
        rows[DEMAND_OUTPUT].weights[i] *= (float)MEMBER_UNITS / MODEL_UNITS;
    for (size_t demand = 0; demand < DEMAND_COUNT; demand++)
        for (size_t i = 0; demand != DEMAND_SLACK && i < MODEL_UNITS; i++)
            model->weights[demand][i] = (int16_t)fmaxf(
                INT16_MIN, fminf(INT16_MAX, roundf(rows[demand].weights[i] * COST_SCALE)));
}
