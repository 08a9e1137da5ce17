/* The demands that are plain counts of instructions. What each costs is for the fit to find. */
#include <math.h>

#include "lib/predict/stages.h"

/* Compilers start a loop at a multiple of 16 bytes. The timer's median case is this one. */
enum { LINE_OFFSET = 16, WIDE_BYTES = 64, WORD_BYTES = 4 };

/* What a micro-op cache gives in a cycle, on most cores that have one. */
enum { GROUP_SLOTS = 8 };

/* Costs are kept in thousandths, so a sum of them may be just over a whole cycle. */
static const double ROUNDING = 0.99;

static unsigned count_vector_sources(const struct instruction *instruction)
{
    unsigned count = 0;

    for (unsigned i = 0; i < instruction->operand_count; i++)
        count += instruction->operands[i].read && instruction->operands[i].file >= FILE_VECTOR;
    return count;
}

static void count_operation(float *demands, const struct step *step, double slot_cycles)
{
    const struct instruction *instruction = step->instruction;
    const struct cost *latency = form_cost(&step->entry, COST_LATENCY);
    bool is_slow = latency && latency->value > 1.5 * COST_SCALE;

    demands[DEMAND_FLAG_READERS] += instruction->flags_read && instruction->flow == FLOW_NEXT;
    demands[DEMAND_FLAG_WRITERS] += instruction->flags_written > 0;
    for (const struct operand *each = instruction->operands;
         each < instruction->operands + instruction->operand_count; each++) {
        demands[DEMAND_GENERAL_SOURCES] += each->file == FILE_GENERAL && each->read;
        demands[DEMAND_GENERAL_RESULTS] += each->file == FILE_GENERAL && each->written;
        demands[DEMAND_MASK_RESULTS] += each->file == FILE_MASK && each->written;
    }
    if (step->is_idiom || (latency && latency->value == 0 && !step->loads)) {
        demands[DEMAND_ELIMINATED]++;
    } else if (instruction->work == WORK_GENERAL) {
        demands[DEMAND_GENERAL] += !instruction->memory_bytes || instruction->flags_written ||
                                   !(step->loads || step->stores);
        demands[DEMAND_SLOW_GENERAL] += is_slow;
    } else if (instruction->work == WORK_CROSSING) {
        demands[DEMAND_CROSSINGS]++;
    } else if (instruction->work != WORK_OTHER) {
        demands[DEMAND_VECTORS]++;
        demands[DEMAND_SLOW_VECTORS] += is_slow;
        demands[DEMAND_WIDE_VECTORS] += instruction->vector_bytes >= WIDE_BYTES;
        demands[DEMAND_THREE_SOURCES] += count_vector_sources(instruction) >= 3;
        demands[DEMAND_SPLIT_VECTORS] += step->issue_cycles > 1.5 * slot_cycles;
    }
}

static void count_access(float *demands, const struct step *step)
{
    const struct instruction *instruction = step->instruction;
    float lines = (float)instruction->memory_bytes / LINE_BYTES;
    bool is_vector = instruction->vector_bytes;

    demands[DEMAND_INDEXED] += instruction_operand(instruction, PLACE_INDEX) != NULL;
    demands[DEMAND_UPDATES] += step->loads && step->stores;
    if (step->loads) {
        demands[is_vector ? DEMAND_VECTOR_LOADS : DEMAND_GENERAL_LOADS]++;
        demands[DEMAND_LOADED_BYTES] += lines;
        demands[DEMAND_MASKED_LOADS] += instruction->is_masked;
        demands[DEMAND_FUSED_LOADS] += form_cost(&step->entry, COST_LATENCY) != NULL;
    }
    if (step->stores) {
        demands[is_vector ? DEMAND_VECTOR_STORES : DEMAND_GENERAL_STORES]++;
        demands[DEMAND_STORED_BYTES] += lines;
        demands[DEMAND_MASKED_STORES] += instruction->is_masked;
        demands[DEMAND_SMALL_STORES] += instruction->memory_bytes < WORD_BYTES;
    }
}

/* A micro-op cache gives a group in each cycle, and no group goes past the end of a line. */
static void count_groups(struct analysis *analysis, double slot_cycles)
{
    float *demands = analysis->demands;
    size_t at = LINE_OFFSET;
    double cycles = 0;

    for (size_t i = 0; analysis->block.is_loop && slot_cycles > 0 && i < analysis->step_count;
         i++) {
        size_t end = at + analysis->steps[i].instruction->length;

        cycles += analysis->steps[i].issue_cycles;
        if (i + 1 == analysis->step_count ||
            (end + analysis->steps[i + 1].instruction->length - 1) / LINE_BYTES !=
                (end - 1) / LINE_BYTES) {
            demands[DEMAND_FETCH_GROUPS] +=
                (float)ceil(cycles / slot_cycles / GROUP_SLOTS * ROUNDING);
            demands[DEMAND_ISSUE_GROUPS] += (float)ceil(cycles * ROUNDING);
            cycles = 0;
        }
        at = end;
    }
}

bool stage_counts(struct analysis *analysis)
{
    double slot_cycles = cost_cycles(analysis->model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE]);
    float *demands = analysis->demands;
    size_t bytes = 0;

    for (const struct step *step = analysis->steps; step < analysis->steps + analysis->step_count;
         step++) {
        count_operation(demands, step, slot_cycles);
        if (step->loads || step->stores)
            count_access(demands, step);
        bytes += step->instruction->length;
    }

    count_groups(analysis, slot_cycles);
    demands[DEMAND_BUSIEST_WHOLE] =
        analysis->block.is_loop ? (float)ceil(demands[DEMAND_BUSIEST] * ROUNDING) : 0;

    size_t lines = (LINE_OFFSET + bytes + LINE_BYTES - 1) / LINE_BYTES;
    demands[DEMAND_INSTRUCTIONS] = (float)analysis->step_count;
    demands[DEMAND_BYTES] = (float)bytes / LINE_BYTES;
    demands[DEMAND_LINES] = analysis->block.is_loop ? (float)lines : demands[DEMAND_BYTES];
    demands[DEMAND_LOOP] = analysis->block.is_loop;
    return true;
}
