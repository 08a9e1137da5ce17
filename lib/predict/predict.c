#include "lib/predict/predict.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/predict/aliasing.h"
#include "lib/predict/dependencies.h"

const char *const bound_names[] = {"dependency", "resource", "issue", "frontend"};

/* Costs are kept in thousandths, so sums of them are this much out. */
static const double ROUNDING = 1.005;

/* Less than this would be a gain of one unit in ten. */
static const double QUICKER = 0.9;

static const struct cost NO_COSTS; /* since even 0 may not be added to a null pointer */

enum { FETCH_BYTES = 64, OWN_UNITS_MAX = 32 };

/* What is busy with a form whose pace no resource of the model explains. */
struct own_unit {
    const char *name;
    double cycles;
};

struct tally {
    const struct model *model;
    double slot_cycles;
    double *loads;
    struct own_unit own[OWN_UNITS_MAX];
    size_t own_count;
};

static bool find_prefixed(const struct form_table *table, const char *prefix, const char *form,
                          struct form_entry *entry)
{
    char name[2 * FORM_SIZE];

    stpcpy(stpcpy(name, prefix), form);
    return form_table_find(table, name, entry);
}

static void look_up(const struct form_table *table, const struct instruction *instruction,
                    bool taken, struct step *step)
{
    const struct operand *memory = instruction_operand(instruction, PLACE_MEMORY);
    const char *prefix = taken ? "{taken}" : instruction->encoding;
    bool accesses = memory && instruction->flow != FLOW_CALL && instruction->flow != FLOW_RETURN;

    *step = (struct step){.instruction = instruction,
                          .loads = accesses && memory->read,
                          .stores = accesses && memory->written};
    if (!(prefix && find_prefixed(table, prefix, instruction->form, &step->entry)) &&
        !form_table_find(table, instruction->form, &step->entry))
        step->entry = (struct form_entry){.name = instruction->form, .costs = &NO_COSTS};
    step->is_idiom = instruction->same_sources && form_cost(&step->entry, COST_IDIOM_RTHROUGHPUT);
}

static void add_own(struct tally *tally, const char *name, double cycles)
{
    size_t i = 0;

    while (i < tally->own_count && tally->own[i].name != name)
        i++;
    if (i == OWN_UNITS_MAX)
        return;
    if (i == tally->own_count)
        tally->own[tally->own_count++] = (struct own_unit){name, 0};
    tally->own[i].cycles += cycles;
}

/* An idiom that is no quicker than its form still needs a unit, as one that sets all bits does. */
static void add_uses(struct tally *tally, struct step *step)
{
    const struct form_entry *entry = &step->entry;
    const struct cost *rthroughput = form_cost(entry, COST_RTHROUGHPUT);
    const struct cost *idiom = step->is_idiom ? form_cost(entry, COST_IDIOM_RTHROUGHPUT) : NULL;
    double most = 0;

    step->issue_cycles = (float)tally->slot_cycles;
    if (!rthroughput || (idiom && idiom->value < QUICKER * rthroughput->value))
        return;
    for (const struct cost *use = entry->costs; use < entry->costs + entry->cost_count; use++) {
        double cycles = cost_cycles(use->value);

        if (use->kind != COST_USE)
            continue;
        if (use->from == RESOURCE_ISSUE)
            step->issue_cycles = (float)cycles;
        else
            tally->loads[use->from] += cycles;
        most = cycles > most ? cycles : most;
    }
    if (cost_cycles(rthroughput->value) > most)
        add_own(tally, step->instruction->flow == FLOW_BRANCH ? "branch" : entry->name,
                cost_cycles(rthroughput->value));
}

static bool fuses(const struct model *model, const struct step *step, const struct step *branch)
{
    const struct instruction *first = step->instruction;
    const struct cost *rthroughput = form_cost(&step->entry, COST_RTHROUGHPUT);
    bool has_result = false;

    if (branch->instruction->flow != FLOW_BRANCH || !branch->instruction->flags_read ||
        !first->flags_written || first->flags_read || step->stores || !rthroughput ||
        step_uses_file(step, FILE_VECTOR) || step_uses_file(step, FILE_MASK))
        return false;
    for (unsigned i = 0; i < first->operand_count; i++)
        has_result |= first->operands[i].written && first->operands[i].file == FILE_GENERAL;
    return has_result ? first->is_sum && model->parameters[PARAMETER_FUSED_ARITHMETIC]
                      : model->parameters[PARAMETER_FUSED_COMPARE];
}

static bool names_stack_pointer(const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].file == FILE_GENERAL && !instruction->operands[i].fixed &&
            instruction->operands[i].number == 4)
            return true;
    return false;
}

/* Whether it has a result that is no source, a source register, and an indexed source in memory. */
static bool has_indexed_third_operand(const struct step *step)
{
    const struct instruction *instruction = step->instruction;
    const struct operand *second = instruction_operand(instruction, PLACE_OP1 + 1);

    return step->loads && second && second->read && instruction_operand(instruction, PLACE_INDEX);
}

static double extra_slots(const struct model *model, const struct step *step)
{
    return (has_indexed_third_operand(step) ? model_parameter(model, PARAMETER_INDEX_SLOTS) : 0) +
           (step->syncs_stack ? model_parameter(model, PARAMETER_STACK_SYNC) : 0);
}

/* The first pass finds the state in which each repetition leaves the stack engine. */
static void find_stack_syncs(struct step *steps, size_t count)
{
    bool moved = false;

    for (int pass = 0; pass == 0 || (pass == 1 && moved); pass++) {
        for (struct step *step = steps; step < steps + count; step++) {
            step->syncs_stack = moved && names_stack_pointer(step->instruction);
            moved = (moved && !step->syncs_stack) || step->instruction->stack_bytes;
        }
    }
}

static void add_step(struct tally *tally, struct step *step, const struct step *previous)
{
    const struct model *model = tally->model;

    add_uses(tally, step);
    if (previous && fuses(model, previous, step))
        step->issue_cycles = 0;
    step->issue_cycles += (float)(extra_slots(model, step) * tally->slot_cycles);
    tally->loads[RESOURCE_ISSUE] += step->issue_cycles;
    if (step->forwarding == FORWARDING_FAILS)
        add_own(tally, "store forwarding",
                model_parameter(model, PARAMETER_FORWARD_FAILURE_RTHROUGHPUT));
    if (step->starts_line)
        add_own(tally, "stores to new lines", model_parameter(model, PARAMETER_STORE_NEW_LINE));
}

static void offer_resource(struct prediction *prediction, const char *name, double cycles)
{
    if (cycles > prediction->bounds[BOUND_RESOURCE] * ROUNDING) {
        prediction->bounds[BOUND_RESOURCE] = cycles;
        prediction->resource = name;
    }
}

static void find_throughput_bounds(const struct model *model, struct prediction *prediction)
{
    struct step *steps = prediction->steps;
    struct tally tally = {.model = model,
                          .slot_cycles =
                              cost_cycles(model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE]),
                          .loads = prediction->loads};
    size_t bytes = 0;
    bool loads = false;

    for (size_t i = 0; i < prediction->step_count; i++) {
        add_step(&tally, &steps[i], i > 0 ? &steps[i - 1] : NULL);
        bytes += steps[i].instruction->length;
        loads |= steps[i].loads;
    }
    for (enum resource resource = RESOURCE_ISSUE + 1; resource < RESOURCE_COUNT; resource++)
        offer_resource(prediction, resource_names[resource], prediction->loads[resource]);
    for (size_t i = 0; i < tally.own_count; i++)
        offer_resource(prediction, tally.own[i].name, tally.own[i].cycles);

    /* Only a block of a few instructions is this quick, and its loads seldom move on. */
    if (loads)
        offer_resource(prediction, "loads from one address",
                       model_parameter(model, PARAMETER_SAME_LOAD));

    double issue = prediction->bounds[BOUND_ISSUE] = prediction->loads[RESOURCE_ISSUE];
    double fetch = model_parameter(model, PARAMETER_FETCH) * (double)bytes / FETCH_BYTES;
    double whole = prediction->block.is_loop && model->parameters[PARAMETER_LOOP_ROUNDS_UP]
                       ? (double)(uint64_t)(issue / ROUNDING) + 1
                       : 0;
    prediction->bounds[BOUND_FRONT_END] = fetch > whole ? fetch : whole;
}

static void list_steps(const struct form_table *table, struct prediction *prediction)
{
    const struct block *block = &prediction->block;

    for (size_t i = 0; i < block->count; i = block_next(block, i)) {
        struct step *step = &prediction->steps[prediction->step_count++];

        look_up(table, &block->instructions[i], block->is_loop && i == block->count - 1, step);
        prediction->noisy |= step->entry.cost_count > 0
                                 ? form_is_noisy(&step->entry) || !form_is_modelled(&step->entry)
                                 : step->entry.message && step->entry.code == GAP_PENDING;
    }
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
    const struct form_table_info *info = form_table_info(table);
    const struct decoder *decoder = predict_decoder(table, error);

    *prediction = (struct prediction){.resource = ""};
    if (!decoder || !block_decode(&prediction->block, decoder, bytes, size, error))
        return false;
    prediction->steps = malloc(prediction->block.count * sizeof *prediction->steps);
    if (prediction->steps) {
        list_steps(table, prediction);
        find_stack_syncs(prediction->steps, prediction->step_count);
        aliasing_find(prediction->steps, prediction->step_count);
    }
    if (!(prediction->steps || FAIL_MEMORY(error)) ||
        !dependencies_find(prediction->steps, prediction->step_count, &info->model,
                           &prediction->bounds[BOUND_DEPENDENCY], error)) {
        predict_free(prediction);
        return false;
    }
    find_throughput_bounds(&info->model, prediction);
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        if (prediction->bounds[bound] > prediction->bounds[prediction->bound] * ROUNDING)
            prediction->bound = bound;
    prediction->cycles = cost_cycles(cost_thousandths(prediction->bounds[prediction->bound]));
    return true;
}

void predict_free(struct prediction *prediction)
{
    block_free(&prediction->block);
    free(prediction->steps);
    prediction->steps = NULL;
}

const char *predict_next_unknown(const struct prediction *prediction, size_t *index)
{
    const struct step *steps = prediction->steps;

    while (*index < prediction->step_count) {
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
