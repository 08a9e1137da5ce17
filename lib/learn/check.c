/* Fits the correction to some loops, and checks it on others. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/learn/learn.h"
#include "lib/learn/weights.h"
#include "lib/predict/correction.h"
#include "lib/predict/predict.h"

/* A fit to the fewest has about a tenth more error than one to four times as many. */
enum { HELD_OUT_EVERY = 8, LOOPS_FEWEST = 3000 };

/* A sound model has a third of this error. Plain bounds have about as much. */
static const double MEAN_ERROR_MOST = 0.15;

/* The error is to cover four in five of real loops, which are more varied than generated ones. */
static const double COVERED_SHARE = 0.9;

/* Fits to two runs on one chip differ by less. */
static const double AS_GOOD = 1.25;

/* This many loops may beat a bound through noise or chance, and any may by this share. */
enum { STRAYS = 12 };
static const double SLACK_LEAST = 0.06, SLACK_MOST = 0.5;

/* The loops that a model can predict. The first `held_out` are for the check. */
struct examples {
    struct example *each;
    size_t count, held_out;
    double *scratch;
};

struct score {
    double mean_error, error_bound;
};

/* False if it cannot be predicted from measured costs. */
static bool make_example(const struct form_table *table, const struct model *model,
                         const struct observation *loop, struct example *example)
{
    struct prediction prediction;
    size_t index = 0;

    if (loop->state != OBSERVED_CLEAN ||
        !predict_by(table, model, loop->code, loop->size, &prediction, NULL))
        return false;

    const struct analysis *analysis = &prediction.analysis;
    float bound = correction_bound(analysis->demands);
    bool usable = bound > 0 && analysis->stall == 0 && !predict_next_unknown(&prediction, &index);
    if (usable) {
        correction_inputs(analysis->demands, example->inputs);
        example->factor = loop->cycles / bound;
    }
    predict_free(&prediction);
    return usable;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void make_examples(const struct form_table *table, const struct model *model,
                          const struct observation *loops, size_t count, struct examples *examples)
{
    examples->count = 0;
    for (int pass = 0; pass < 2; pass++) {
        examples->held_out = examples->count;
        for (size_t i = 0; i < count; i++)
            if ((i % HELD_OUT_EVERY > 0) == pass)
                examples->count +=
                    make_example(table, model, &loops[i], &examples->each[examples->count]);
    }
}

static struct score score_model(const struct model *model, const struct examples *examples)
{
    size_t count = examples->held_out;
    double *scratch = examples->scratch;
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        double factor = correction_factor(model, examples->each[i].inputs);

        sum += fabs(factor / examples->each[i].factor - 1);
        scratch[i] = fabs(examples->each[i].factor / factor - 1);
    }
    qsort(scratch, count, sizeof *scratch, by_value);
    return (struct score){sum / (double)count, scratch[(size_t)(COVERED_SHARE * (double)count)]};
}

/*
 * Where two sets of units overlap, a scheduler that ignores the difference makes a form seem to
 * need both. The sum of such uses is no bound, and the loops that beat it show by how much.
 */
static void fit_slack(const struct examples *examples, struct model *model)
{
    for (enum resource resource = RESOURCE_ISSUE + 1; resource < RESOURCE_COUNT; resource++) {
        size_t count = 0;

        for (size_t i = examples->held_out; i < examples->count; i++)
            if (examples->each[i].inputs[resource] > examples->each[i].factor)
                examples->scratch[count++] =
                    examples->each[i].factor / examples->each[i].inputs[resource];
        qsort(examples->scratch, count, sizeof *examples->scratch, by_value);

        double slack = count > STRAYS ? 1 - examples->scratch[STRAYS] : 0;
        model->weights[DEMAND_SLACK][resource] =
            (int16_t)(slack < SLACK_LEAST ? 0 : cost_thousandths(fmin(slack, SLACK_MOST)));
    }
}

static enum verdict fit_and_check(const struct form_table *table, const struct observation *loops,
                                  size_t count, struct examples *examples, struct model *model)
{
    struct model fresh = *model;

    make_examples(table, model, loops, count, examples);
    if (examples->held_out == 0 || examples->count == examples->held_out ||
        examples->count < LOOPS_FEWEST)
        return VERDICT_TOO_FEW;

    double old_error = model_is_current(model) ? score_model(model, examples).mean_error : INFINITY;
    fit_slack(examples, &fresh);
    make_examples(table, &fresh, loops, count, examples);
    weights_fit(examples->each + examples->held_out, examples->count - examples->held_out, &fresh);

    struct score score = score_model(&fresh, examples);
    if (old_error <= fmin(MEAN_ERROR_MOST, AS_GOOD * score.mean_error))
        return VERDICT_PASSED;

    bool passed = score.mean_error <= MEAN_ERROR_MOST;
    if (!passed)
        memset(fresh.weights, 0, sizeof fresh.weights);
    fresh.parameters[PARAMETER_MEAN_ERROR] = cost_thousandths(score.mean_error);
    fresh.parameters[PARAMETER_ERROR_BOUND] = passed ? 1 + cost_thousandths(score.error_bound) : 0;
    fresh.parameters[PARAMETER_REVISION] = MODEL_REVISION * COST_SCALE;

    /* One disturbed run must not cost a good model its weights. */
    if (passed || !model_is_fitted(model))
        *model = fresh;
    return passed ? VERDICT_PASSED : VERDICT_FAILED;
}

enum verdict learn_correction(const struct observation *loops, size_t count,
                              const struct form_table *table, struct model *model)
{
    struct examples examples = {.each = malloc((count + 1) * sizeof *examples.each),
                                .scratch = malloc((count + 1) * sizeof *examples.scratch)};
    enum verdict verdict = examples.each && examples.scratch
                               ? fit_and_check(table, loops, count, &examples, model)
                               : VERDICT_NO_MEMORY;

    free(examples.each);
    free(examples.scratch);
    return verdict;
}
