/* How long each resource, the issue slots and the front end are busy. */
#include <math.h>

#include "lib/predict/stages.h"

/* Costs are kept in thousandths, so sums of them are this much out. */
static const double ROUNDING = 1.005;

/* Less than this would be a gain of one unit in ten. */
static const double QUICKER = 0.9;

/* A form with more issue slots than a decoder gives comes from microcode, one at a time. */
static const double MICROCODE_SLOTS = 4.5;

enum { STRING_SHORT_BYTES = 256, STRING_LONG_BYTES = 4096 };

static double slot_cycles(const struct analysis *analysis)
{
    return cost_cycles(analysis->model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE]);
}

/* Or is about to get one. The first release measured neither that nor this parameter. */
static bool has_correction(const struct model *model)
{
    return model->parameters[PARAMETER_ISSUE_SLOT];
}

static void add_own(struct analysis *analysis, const char *name, const char *description,
                    double cycles)
{
    size_t i = RESOURCE_COUNT;

    while (i < analysis->load_count && analysis->loads[i].name != name)
        i++;
    if (i == LOADS_MAX || cycles <= 0)
        return;
    if (i == analysis->load_count)
        analysis->loads[analysis->load_count++] = (struct load){name, description, 0, 0};
    analysis->loads[i].cycles += cycles;
}

static bool does_work(const struct step *step, enum work work)
{
    bool is_vector = step->instruction->vector_bytes;

    if (work == WORK_LOAD || work == WORK_VECTOR_LOAD)
        return step->loads && is_vector == (work == WORK_VECTOR_LOAD);
    if (work == WORK_STORE || work == WORK_VECTOR_STORE)
        return step->stores && is_vector == (work == WORK_VECTOR_STORE);
    return work != WORK_OTHER && step->instruction->work == work;
}

/* On the line through two measured lengths. The table's cost is for a few elements. */
static double string_cycles(const struct model *model, const struct step *step, double table_cycles)
{
    double bytes = (double)step->traced->repeats * step->instruction->memory_bytes;
    double few = model_parameter(model, step->loads ? PARAMETER_COPY_SHORT : PARAMETER_FILL_SHORT);
    double many = model_parameter(model, step->loads ? PARAMETER_COPY_LONG : PARAMETER_FILL_LONG);

    if (bytes == 0 || many == 0 || !step->stores)
        return table_cycles;
    if (bytes < STRING_SHORT_BYTES)
        return table_cycles + (few - table_cycles) * bytes / STRING_SHORT_BYTES;
    return few + fmax(0, many - few) * (bytes - STRING_SHORT_BYTES) /
                     (STRING_LONG_BYTES - STRING_SHORT_BYTES);
}

/* What no resource explains may be a unit of its own, or one that such forms share. */
static void add_unexplained(struct analysis *analysis, const struct step *step, double cycles)
{
    bool is_branch = step->instruction->flow == FLOW_BRANCH;
    const char *name = is_branch                    ? "branch"
                       : step->instruction->divides ? "integer division"
                                                    : step->entry.name;

    add_own(analysis, name, is_branch ? "branches" : name, cycles);
    if (!is_branch)
        analysis->demands[step->instruction->vector_bytes ? DEMAND_OTHER_VECTOR
                                                          : DEMAND_OTHER_GENERAL] += (float)cycles;
}

/* An idiom that is no quicker than its form still needs a unit, as one that sets all bits does. */
static void add_uses(struct analysis *analysis, struct step *step)
{
    const struct form_entry *entry = &step->entry;
    const struct cost *rthroughput = form_cost(entry, COST_RTHROUGHPUT);
    const struct cost *idiom = step->is_idiom ? form_cost(entry, COST_IDIOM_RTHROUGHPUT) : NULL;
    const struct cost *simple = analysis->optimistic && step->instruction->divides
                                    ? form_cost(entry, COST_SIMPLE_RTHROUGHPUT)
                                    : NULL;
    double most = 0;

    step->issue_cycles = (float)slot_cycles(analysis);
    if (!rthroughput || (idiom && idiom->value < QUICKER * rthroughput->value))
        return;
    for (const struct cost *use = entry->costs; use < entry->costs + entry->cost_count; use++) {
        double cycles = cost_cycles(use->value);

        if (use->kind != COST_USE)
            continue;
        most = fmax(most, cycles);
        if (use->from == RESOURCE_ISSUE) {
            step->issue_cycles = (float)cycles;
            continue;
        }
        analysis->loads[use->from].cycles += cycles;
        analysis->loads[use->from].affinity += does_work(step, resource_works[use->from]);
    }

    double whole =
        string_cycles(analysis->model, step, cost_cycles((simple ? simple : rthroughput)->value));

    /* The table's cost is for one line that is written again and again, which no loop does. */
    if (step->instruction->is_non_temporal)
        whole = fmin(whole, 1);
    if (whole > most / QUICKER)
        add_unexplained(analysis, step, whole);
    if (step->issue_cycles > MICROCODE_SLOTS * slot_cycles(analysis))
        analysis->demands[DEMAND_MICROCODE] += step->issue_cycles;
}

static bool fuses(const struct model *model, const struct step *step, const struct step *branch)
{
    const struct instruction *first = step->instruction;
    bool has_result = false;

    if (branch->instruction->flow != FLOW_BRANCH || !branch->instruction->flags_read ||
        !first->flags_written || first->flags_read || step->stores || step->entry.cost_count == 0)
        return false;
    for (unsigned i = 0; i < first->operand_count; i++) {
        if (first->operands[i].file == FILE_VECTOR || first->operands[i].file == FILE_MASK)
            return false;
        has_result |= first->operands[i].written && first->operands[i].file == FILE_GENERAL;
    }
    return model->parameters[PARAMETER_FUSED_ARITHMETIC]
               ? first->is_sum || !has_result
               : !has_result && model->parameters[PARAMETER_FUSED_COMPARE];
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

static void add_memory_loads(struct analysis *analysis, bool loads)
{
    const struct model *model = analysis->model;
    double failures = analysis->demands[DEMAND_FAILED_FORWARDS];

    /* Neighbouring loads wait out the same stores, so not each is a stall of its own. */
    double stalls = failures > 0 ? fmax(1, failures / 2) : 0;

    add_own(analysis, "store forwarding", "loads that store forwarding cannot serve",
            stalls * model_parameter(model, PARAMETER_FORWARD_FAILURE_RTHROUGHPUT));

    /* A core may merge such stores, and a correction learns how often. */
    if (!has_correction(model))
        add_own(analysis, "stores to new lines", "stores to different cache lines",
                analysis->demands[DEMAND_NEW_LINE_STORES] *
                    model_parameter(model, PARAMETER_STORE_NEW_LINE));

    /* Only a block of a few instructions is this quick, and its loads seldom move on. */
    if (loads && !analysis->block.is_loop)
        add_own(analysis, "loads from one address", "loads from one address",
                model_parameter(model, PARAMETER_SAME_LOAD));
}

static void find_front_end(struct analysis *analysis)
{
    const struct model *model = analysis->model;
    double bytes = 0;

    for (size_t i = 0; i < analysis->step_count; i++)
        bytes += analysis->steps[i].instruction->length;
    analysis->front_end = model_parameter(model, PARAMETER_FETCH) * bytes / LINE_BYTES;
    if (!analysis->block.is_loop)
        return;
    analysis->demands[DEMAND_WHOLE_CYCLES] =
        (float)ceil(analysis->loads[RESOURCE_ISSUE].cycles / ROUNDING);

    /* Only some loops pay for whole cycles, and a correction learns which. */
    if (model->parameters[PARAMETER_LOOP_ROUNDS_UP] && !has_correction(model))
        analysis->front_end = fmax(analysis->front_end, analysis->demands[DEMAND_WHOLE_CYCLES]);
}

bool stage_units(struct analysis *analysis)
{
    bool loads = false;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        analysis->loads[analysis->load_count++] =
            (struct load){resource_names[resource], resource_descriptions[resource], 0, 0};
    for (struct step *step = analysis->steps; step < analysis->steps + analysis->step_count;
         step++) {
        add_uses(analysis, step);
        if (step > analysis->steps && fuses(analysis->model, step - 1, step))
            step->issue_cycles = 0;
        step->issue_cycles += (float)(extra_slots(analysis->model, step) * slot_cycles(analysis));
        analysis->loads[RESOURCE_ISSUE].cycles += step->issue_cycles;
        loads |= step->loads;
    }
    add_memory_loads(analysis, loads);
    find_front_end(analysis);

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        analysis->demands[resource] = (float)analysis->loads[resource].cycles;
        analysis->loads[resource].cycles *=
            1 - (double)analysis->model->weights[DEMAND_SLACK][resource] / COST_SCALE;
    }

    double busiest = analysis->front_end;
    for (size_t i = 0; i < analysis->load_count; i++)
        busiest = fmax(busiest, analysis->loads[i].cycles);
    analysis->demands[DEMAND_BUSIEST] = (float)busiest;
    return true;
}
