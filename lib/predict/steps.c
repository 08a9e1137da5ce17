/* The instructions that run, with their entries in the table. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/predict/stages.h"

static const struct cost NO_COSTS; /* since even 0 may not be added to a null pointer */

static bool find_prefixed(const struct form_table *table, const char *prefix, const char *form,
                          struct form_entry *entry)
{
    char name[2 * FORM_SIZE];

    stpcpy(stpcpy(name, prefix), form);
    return form_table_find(table, name, entry);
}

/* A store's path ends only when a load has its value, and nothing waits for that. */
static float find_latency(const struct form_entry *entry)
{
    uint32_t most = 0;

    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++)
        if (cost->kind == COST_PATH && cost->to != PLACE_MEMORY && cost->value > most)
            most = cost->value;
    return (float)cost_cycles(most);
}

static void look_up(const struct analysis *analysis, size_t index, struct step *step)
{
    const struct instruction *instruction = &analysis->block.instructions[index];
    const struct operand *memory = instruction_operand(instruction, PLACE_MEMORY);
    bool taken = analysis->block.is_loop && index == analysis->block.count - 1;
    const char *prefix = taken ? "{taken}" : instruction->encoding;
    bool accesses = memory && instruction->flow != FLOW_CALL && instruction->flow != FLOW_RETURN;

    *step = (struct step){.instruction = instruction,
                          .traced = &analysis->traced[index],
                          .loads = accesses && memory->read,
                          .stores = accesses && memory->written};
    if (!(prefix && find_prefixed(analysis->table, prefix, instruction->form, &step->entry)) &&
        !form_table_find(analysis->table, instruction->form, &step->entry))
        step->entry = (struct form_entry){.name = instruction->form, .costs = &NO_COSTS};
    step->is_idiom = instruction->same_sources && form_cost(&step->entry, COST_IDIOM_RTHROUGHPUT);
    step->latency = step->is_idiom ? 0 : find_latency(&step->entry);
}

bool stage_steps(struct analysis *analysis)
{
    const struct block *block = &analysis->block;
    bool accesses = false;

    analysis->steps = malloc(block->count * sizeof *analysis->steps);
    analysis->traced = calloc(block->count, sizeof *analysis->traced);
    if (!analysis->steps || !analysis->traced)
        return false;
    for (size_t i = 0; i < block->count; i = block_next(block, i)) {
        struct step *step = &analysis->steps[analysis->step_count++];

        look_up(analysis, i, step);
        accesses |= step->loads || step->stores;
    }
    if (accesses)
        trace_block(block, &(struct placement){.misalignment = analysis->misalignment},
                    &analysis->trace, analysis->traced);
    return true;
}
