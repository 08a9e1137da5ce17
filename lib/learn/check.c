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

struct score {
    double mean_error, error_bound;
};

/* False if it cannot be predicted from measured costs. */
static bool make_example(const struct form_table *table, const struct observation *loop,
                         struct example *example)
{
    struct prediction prediction;
    size_t index = 0;

    if (loop->state != OBSERVED_CLEAN || !predict(table, loop->code, loop->size, &prediction, NULL))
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

static struct score score_model(const struct model *model, const struct example *examples,
                                size_t count, double *scratch)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        double factor = correction_factor(model, examples[i].inputs);

        sum += fabs(factor / examples[i].factor - 1);
        scratch[i] = fabs(examples[i].factor / factor - 1);
    }
    qsort(scratch, count, sizeof *scratch, by_value);
    return (struct score){sum / (double)count, scratch[(size_t)(COVERED_SHARE * (double)count)]};
}

/* The first `held_out` examples are for the check. */
static enum verdict fit_and_check(const struct example *examples, size_t count, size_t held_out,
                                  double *scratch, struct model *model)
{
    struct model fresh = *model;

    weights_fit(examples + held_out, count - held_out, &fresh);

    struct score score = score_model(&fresh, examples, held_out, scratch);
    double old_error = model_is_current(model)
                           ? score_model(model, examples, held_out, scratch).mean_error
                           : INFINITY;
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
    struct example *examples = malloc((count + 1) * sizeof *examples);
    double *scratch = malloc((count + 1) * sizeof *scratch);
    enum verdict verdict = VERDICT_NO_MEMORY;
    size_t held_out = 0;
    size_t usable = 0;

    for (int pass = 0; examples && scratch && pass < 2; pass++) {
        held_out = usable;
        for (size_t i = 0; i < count; i++)
            if ((i % HELD_OUT_EVERY > 0) == pass)
                usable += make_example(table, &loops[i], &examples[usable]);
    }
    if (examples && scratch)
        verdict = held_out == 0 || usable == held_out || usable < LOOPS_FEWEST
                      ? VERDICT_TOO_FEW
                      : fit_and_check(examples, usable, held_out, scratch, model);
    free(examples);
    free(scratch);
    return verdict;
}
