/* The values that wait for each other, and the slowest chain among them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/predict/stages.h"

enum { NO_NODE = UINT16_MAX };

/* For a form with no measured latency: every result takes at least a cycle. */
static const double LEAST_CYCLES = 1;

/* By more than the errors of two costs. */
static const double SLOWER = 1.25;

/* The last node that wrote a register. The two parts of the flags count as registers. */
struct writer_node {
    uint16_t node, step;
};

struct builder {
    struct step *steps;
    const struct model *model;
    const struct analysis *analysis;
    struct graph graph;
    uint32_t edge_count;
    struct writer_node writers[FILE_MEMORY][REGISTERS_MAX];
};

/* A bit for each of its file's registers. */
static uint32_t registers_of(const struct instruction *instruction, const struct operand *operand,
                             bool written)
{
    if (operand->file == FILE_FLAGS)
        return written ? instruction->flags_written : instruction->flags_read;

    uint64_t run = ((UINT64_C(1) << operand->span) - 1) << operand->number;
    return (uint32_t)(run | run >> REGISTERS_MAX);
}

/* Each operand that is written is one node. Returns the number after the step's last. */
static uint16_t note_writes(struct builder *builder, uint16_t index)
{
    const struct instruction *instruction = builder->steps[index].instruction;
    uint16_t node = builder->steps[index].first_node;

    for (const struct operand *operand = instruction->operands;
         operand < instruction->operands + instruction->operand_count; operand++) {
        if (operand->written && operand->file != FILE_MEMORY)
            for (uint32_t left = registers_of(instruction, operand, true); left; left &= left - 1)
                builder->writers[operand->file][__builtin_ctz(left)] =
                    (struct writer_node){node, index};
        node += operand->written;
    }
    return node;
}

static uint16_t memory_node(const struct step *step)
{
    uint16_t node = step->first_node;

    for (const struct operand *operand = step->instruction->operands; operand->file != FILE_MEMORY;
         operand++)
        node += operand->written;
    return node;
}

/* Or -1 if it was not measured. */
static double path_cycles(const struct step *step, enum place from, enum place to)
{
    const struct cost *cost = form_cost_like(
        &step->entry, &(struct cost){.kind = COST_PATH, .from = (uint8_t)from, .to = (uint8_t)to});

    return cost ? cost_cycles(cost->value) : -1;
}

static double above_zero(double cycles)
{
    return cycles > 0 ? cycles : 0;
}

static double plain_load_cycles(const struct builder *builder, const struct step *step)
{
    return model_parameter(builder->model, step->instruction->vector_bytes ? PARAMETER_VECTOR_LOAD
                                                                           : PARAMETER_LOAD);
}

static bool is_plain_load(const struct step *step)
{
    return step->loads && !step->stores && step->instruction->memory_bytes == sizeof(uint64_t) &&
           !step->instruction->flags_written && !form_cost(&step->entry, COST_LATENCY);
}

/* The table's loads have a computed base and no index. */
static double address_cycles(const struct builder *builder, const struct step *step,
                             const struct operand *output, const struct step *producer)
{
    double cycles = path_cycles(step, PLACE_ADDRESS, output->place);
    double plain = model_parameter(builder->model, PARAMETER_LOAD);
    double special = 0;

    if (cycles < 0)
        return step->loads && output->place != PLACE_ADDRESS && plain > 0 ? plain : LEAST_CYCLES;
    if (!step->loads || output->file != FILE_GENERAL || output->place == PLACE_ADDRESS)
        return cycles;
    if (step->instruction->scale > 1)
        special = model_parameter(builder->model, PARAMETER_INDEXED_LOAD);
    else if (is_plain_load(producer) && !instruction_operand(step->instruction, PLACE_INDEX))
        special = model_parameter(builder->model, PARAMETER_POINTER_LOAD);
    return special > 0 && plain > 0 ? above_zero(cycles + special - plain) : cycles;
}

/*
 * From a store's value until a plain load of the same operand has it. The table's figure is for a
 * load through another register, which a renamer cannot match with the store.
 */
static double stored_cycles(const struct builder *builder, const struct step *store)
{
    const struct form_entry *entry = &store->entry;

    if (store->instruction->stack_bytes < 0)
        return model_parameter(builder->model, PARAMETER_FORWARD_PUSH);
    if (store->loads)
        return above_zero(path_cycles(store, PLACE_MEMORY, PLACE_MEMORY) - LEAST_CYCLES);
    if (store->instruction->memory_bytes >= sizeof(uint32_t) && !store->instruction->vector_bytes)
        return model_parameter(builder->model, PARAMETER_FORWARD_WHOLE);
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++)
        if (cost->kind == COST_PATH && cost->to == PLACE_MEMORY && cost->from <= PLACE_OP6)
            return cost_cycles(cost->value);
    return 0;
}

/* A chain that is no slower than independent copies is none. */
static bool waits_to_merge(const struct builder *builder, const struct step *step,
                           const struct operand *input, double path)
{
    const struct cost *rthroughput = form_cost(&step->entry, COST_RTHROUGHPUT);

    if (input->file == FILE_VECTOR && step->instruction->upper_bits == UPPER_KEPT)
        return !builder->analysis->optimistic;
    return rthroughput && path > SLOWER * cost_cycles(rthroughput->value);
}

static bool is_float(enum work work)
{
    return work == WORK_FLOAT_ADD || work == WORK_FLOAT_MULTIPLY || work == WORK_FLOAT_DIVIDE;
}

static double bypass_cycles(const struct model *model, enum work from, enum work to)
{
    enum work other = is_float(from) ? to : from;

    if (from == to || (!is_float(from) && !is_float(to)))
        return 0;
    if (is_float(other))
        return from == WORK_FLOAT_ADD || to == WORK_FLOAT_ADD
                   ? model_parameter(model, PARAMETER_BYPASS_FLOAT)
                   : 0;
    return other == WORK_LOGIC     ? model_parameter(model, PARAMETER_BYPASS_LOGIC)
           : other == WORK_SHUFFLE ? model_parameter(model, PARAMETER_BYPASS_SHUFFLE)
           : other == WORK_INTEGER || other == WORK_INTEGER_MULTIPLY
               ? model_parameter(model, PARAMETER_BYPASS_INTEGER)
               : 0;
}

/* Below 0 if the output does not wait for that input. */
static double register_cycles(const struct builder *builder, const struct step *step,
                              const struct operand *input, const struct operand *output,
                              const struct step *producer)
{
    double cycles = path_cycles(step, input->place, output->place);

    if (output->place == PLACE_ADDRESS && input != output && input->place != PLACE_INDEX)
        return -1;
    if (input->merges && !waits_to_merge(builder, step, input, cycles))
        return -1;
    if (builder->analysis->optimistic && step->instruction->divides &&
        form_cost(&step->entry, COST_SIMPLE_LATENCY))
        return cost_cycles(form_cost(&step->entry, COST_SIMPLE_LATENCY)->value);
    if (output->file == FILE_MEMORY && (!step->loads || step->instruction->stack_bytes < 0))
        return stored_cycles(builder, step);
    if (input->place == PLACE_ADDRESS || (input->place == PLACE_INDEX && cycles < 0))
        return address_cycles(builder, step, output, producer);
    if (cycles < 0)
        return LEAST_CYCLES;
    if (step->syncs_stack && input == output &&
        input->number == builder->analysis->block.decoder->stack_pointer)
        return cycles + model_parameter(builder->model, PARAMETER_STACK_SYNC_LATENCY);
    if (cycles == 0 && input->file == FILE_FLAGS) /* as for a shift by a register, on some cores */
        return -1;
    if (cycles > 0 || input->file != output->file || input->number != output->number)
        return cycles;

    /* A chain through one register that took no time was none, or else the renamer added. */
    if (input == output)
        return step->instruction->is_sum ? 0 : -1;
    return input->file == FILE_GENERAL ? model_parameter(builder->model, PARAMETER_SELF_MOVE) : 0;
}

/* For a load of just what a store wrote from a general register, which a core may rename. */
static enum parameter renaming_parameter(const struct step *load)
{
    return load->instruction->relative_at                        ? PARAMETER_FORWARD_GLOBAL
           : instruction_operand(load->instruction, PLACE_INDEX) ? PARAMETER_FORWARD_INDEXED
           : load->forwarding == FORWARDING_MOVED                ? PARAMETER_FORWARD_MOVING
                                                                 : PARAMETER_FORWARD_WHOLE;
}

/* What a load waits beyond the store's own paths. */
static double forwarding_penalty(const struct builder *builder, const struct step *step)
{
    const struct step *store = &builder->steps[step->store];
    bool is_vector = step->instruction->vector_bytes;
    bool crosses = is_vector != (store->instruction->vector_bytes > 0);
    enum parameter parameter = step->forwarding == FORWARDING_FAILS  ? PARAMETER_FORWARD_FAILURE
                               : crosses                             ? PARAMETER_FORWARD_CROSSING
                               : step->forwarding == FORWARDING_PART ? PARAMETER_FORWARD_PART
                                                                     : renaming_parameter(step);

    if (parameter == PARAMETER_FORWARD_WHOLE)
        return 0;
    if (!model_is_fitted(builder->model) && parameter > PARAMETER_REVISION)
        parameter = PARAMETER_FORWARD_PART;
    return above_zero(model_parameter(builder->model, parameter) - stored_cycles(builder, store));
}

/* What the step does with a value once it is loaded. */
static double cycles_after_load(const struct builder *builder, const struct step *step,
                                const struct operand *output)
{
    const struct cost *latency = form_cost(&step->entry, COST_LATENCY);

    if (output->file == FILE_MEMORY)
        return above_zero(path_cycles(step, PLACE_MEMORY, PLACE_MEMORY));
    return latency ? cost_cycles(latency->value)
                   : above_zero(path_cycles(step, PLACE_ADDRESS, output->place) -
                                plain_load_cycles(builder, step));
}

static void add_edge(struct builder *builder, uint16_t from, unsigned distance, double cycles)
{
    if (cycles >= 0)
        builder->graph.edges[builder->edge_count++] =
            (struct edge){from, (uint16_t)distance, (float)cycles};
}

static void add_edges(struct builder *builder, uint16_t index, const struct operand *output)
{
    const struct step *step = &builder->steps[index];
    const struct instruction *instruction = step->instruction;

    for (const struct operand *input = instruction->operands;
         input < instruction->operands + instruction->operand_count; input++) {
        if (!input->read || input->file == FILE_MEMORY ||
            (step->is_idiom && input->file != FILE_FLAGS))
            continue;
        for (uint32_t left = registers_of(instruction, input, false); left; left &= left - 1) {
            struct writer_node writer = builder->writers[input->file][__builtin_ctz(left)];

            if (writer.node == NO_NODE)
                continue;

            const struct step *producer = &builder->steps[writer.step];
            double cycles = register_cycles(builder, step, input, output, producer);
            if (cycles >= 0)
                add_edge(builder, writer.node, writer.step >= index,
                         cycles + bypass_cycles(builder->model, producer->instruction->work,
                                                instruction->work));
        }
    }
    if (step->merges_upper && output->file == FILE_VECTOR && !output->read) {
        struct writer_node writer = builder->writers[FILE_VECTOR][output->number];

        add_edge(builder, writer.node, writer.step >= index, fmax(LEAST_CYCLES, step->latency));
    }
    if (step->forwarding != FORWARDING_NONE && output->place != PLACE_ADDRESS)
        add_edge(builder, memory_node(&builder->steps[step->store]), step->store_distance,
                 forwarding_penalty(builder, step) + cycles_after_load(builder, step, output));
}

/* Also leaves each register's last writer. Returns the most edges that there can be. */
static size_t number_nodes(struct builder *builder, size_t count)
{
    size_t edges = 0;

    memset(builder->writers, UINT8_MAX, sizeof builder->writers);
    for (size_t i = 0; i < count; i++) {
        const struct instruction *instruction = builder->steps[i].instruction;
        size_t inputs = 1; /* for the second part of the flags */

        for (unsigned operand = 0; operand < instruction->operand_count; operand++)
            inputs += instruction->operands[operand].span;
        builder->steps[i].first_node = (uint16_t)builder->graph.count;
        builder->graph.count = note_writes(builder, (uint16_t)i);
        edges += inputs * (builder->graph.count - builder->steps[i].first_node);
    }
    return edges;
}

static void connect(struct builder *builder, size_t count)
{
    struct node *node = builder->graph.nodes;

    for (size_t i = 0; i < count; i++) {
        const struct instruction *instruction = builder->steps[i].instruction;

        for (unsigned operand = 0; operand < instruction->operand_count; operand++) {
            if (instruction->operands[operand].written) {
                node++->first_edge = builder->edge_count;
                add_edges(builder, (uint16_t)i, &instruction->operands[operand]);
            }
        }
        note_writes(builder, (uint16_t)i);
    }
    node->first_edge = builder->edge_count;
}

static void mark_chain(const struct builder *builder, size_t count, size_t start)
{
    size_t node = start;
    size_t step = count - 1;

    do {
        const struct edge *edge = &builder->graph.edges[builder->graph.nodes[node].chosen];

        while (builder->steps[step].first_node > node)
            step--;
        builder->steps[step].critical = true;
        builder->steps[step].chain_cycles += edge->cycles;
        step = edge->distance ? count - 1 : step;
        node = edge->from;
    } while (node != start);
}

bool stage_dependencies(struct analysis *analysis)
{
    struct builder builder = {
        .steps = analysis->steps, .model = analysis->model, .analysis = analysis};
    size_t edges = number_nodes(&builder, analysis->step_count);
    struct graph *graph = &builder.graph;
    size_t critical = 0;

    graph->nodes = malloc((graph->count + 1) * sizeof *graph->nodes + edges * sizeof *graph->edges);
    if (!graph->nodes)
        return false;
    graph->edges = (struct edge *)(graph->nodes + graph->count + 1);
    connect(&builder, analysis->step_count);
    analysis->graph = *graph;
    analysis->demands[DEMAND_CHAIN] = (float)graph_slowest_cycle(graph, &critical);
    if (analysis->demands[DEMAND_CHAIN] > 0)
        mark_chain(&builder, analysis->step_count, critical);
    return true;
}
