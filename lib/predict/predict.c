#include "lib/predict/predict.h"

#include <math.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/isa/loop_path.h"
#include "lib/predict/correction.h"
#include "lib/predict/explain.h"
#include "lib/predict/stages.h"

/* Plain bounds are up to this share too low for four loops in five, on AMD and on Intel cores. */
static const double UNFITTED_ERROR = 0.5;

static bool (*const stages[])(struct analysis *analysis) = {
    stage_steps,  stage_modes,        stage_memory, stage_units,
    stage_counts, stage_dependencies, stage_waits};

static void release_stages(struct analysis *analysis)
{
    free(analysis->steps);
    free(analysis->traced);
    free(analysis->graph.nodes);
    analysis->steps = NULL;
    analysis->traced = NULL;
    analysis->graph.nodes = NULL;
}

static bool run_stages(struct analysis *analysis, double *cycles)
{
    float inputs[DEMAND_COUNT];

    for (size_t i = 0; i < COUNT(stages); i++)
        if (!stages[i](analysis))
            return false;
    *cycles = correction_bound(analysis->demands);
    if (*cycles > 0) {
        correction_inputs(analysis->demands, inputs);
        *cycles *= correction_factor(analysis->model, inputs);
    }
    *cycles += analysis->stall;
    return true;
}

/* An experiment that failed leaves a use of 0, with an error that covers the most it can be. */
static double unmeasured_cycles(const struct step *step)
{
    const struct form_entry *entry = &step->entry;
    uint32_t most = 0;

    if (entry->cost_count == 0)
        return 1;
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++)
        if (cost->kind == COST_USE && cost->value == 0 && cost->error > most)
            most = cost->error;
    return cost_cycles(most);
}

static bool find_error(struct prediction *prediction)
{
    const struct analysis *analysis = &prediction->analysis;
    const struct model *model = analysis->model;
    double cheapest = prediction->cycles;

    if (explain_has_cheaper_case(analysis)) {
        struct analysis other = {
            .table = analysis->table, .model = model, .optimistic = true, .block = analysis->block};
        bool ok = run_stages(&other, &cheapest);

        release_stages(&other);
        if (!ok)
            return false;
    }
    prediction->error = fmax(0, prediction->cycles - cheapest) +
                        cheapest * (explain_is_beyond_fit(analysis)
                                        ? UNFITTED_ERROR
                                        : model_parameter(model, PARAMETER_ERROR_BOUND));
    for (const struct step *step = analysis->steps; step < analysis->steps + analysis->step_count;
         step++) {
        prediction->error += unmeasured_cycles(step);
        prediction->noisy |= step->entry.cost_count > 0
                                 ? form_is_noisy(&step->entry) || !form_is_modelled(&step->entry)
                                 : step->entry.message && step->entry.code == GAP_PENDING;
    }
    prediction->error = cost_cycles(cost_thousandths(prediction->error));
    return true;
}

const struct decoder *predict_decoder(const struct form_table *table, probed_error *error)
{
    const struct form_table_info *info = form_table_info(table);

    if (form_table_measured_count(table) > 0)
        return block_decoder(info->arch, error);
    if (info->settled)
        error_set(error, PROBED_ERROR_UNAVAILABLE, "the instruction table has no costs");
    else
        error_set(error, PROBED_ERROR_NOT_READY, "no instruction has been measured yet");
    return NULL;
}

bool predict(const struct form_table *table, const uint8_t *bytes, size_t size,
             struct prediction *prediction, probed_error *error)
{
    if (!predict_by(table, &form_table_info(table)->model, bytes, size, prediction, error))
        return false;
    prediction->advance = loop_advance(&prediction->analysis.block);
    return true;
}

bool predict_by(const struct form_table *table, const struct model *model, const uint8_t *bytes,
                size_t size, struct prediction *prediction, probed_error *error)
{
    const struct decoder *decoder = predict_decoder(table, error);
    struct analysis *analysis = &prediction->analysis;

    *prediction = (struct prediction){.analysis = {.table = table, .model = model}};
    if (!decoder || !block_decode(&analysis->block, decoder, bytes, size, error))
        return false;
    if (!run_stages(analysis, &prediction->cycles) || !find_error(prediction)) {
        predict_free(prediction);
        return FAIL_MEMORY(error);
    }
    prediction->cycles = cost_cycles(cost_thousandths(prediction->cycles));
    explain_limit(prediction);
    explain_assumptions(prediction);
    return true;
}

double predict_misaligned(const struct prediction *prediction, unsigned misalignment)
{
    const struct analysis *own = &prediction->analysis;
    struct analysis other = {.table = own->table,
                             .model = own->model,
                             .misalignment = misalignment,
                             .block = own->block};
    double cycles;
    bool ok = run_stages(&other, &cycles);

    release_stages(&other);
    return ok ? cycles : 0;
}

void predict_free(struct prediction *prediction)
{
    block_free(&prediction->analysis.block);
    release_stages(&prediction->analysis);
}

const char *predict_next_unknown(const struct prediction *prediction, size_t *index)
{
    const struct step *steps = prediction->analysis.steps;

    while (*index < prediction->analysis.step_count) {
        const struct step *step = &steps[(*index)++];
        const struct step *first = steps;

        if (step->entry.cost_count > 0)
            continue;
        while (first->entry.cost_count > 0 || !text_equal(first->entry.name, step->entry.name))
            first++;
        if (first == step)
            return step->entry.name;
    }
    return NULL;
}
