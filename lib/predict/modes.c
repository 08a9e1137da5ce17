/* State that a core keeps beside its registers, and what it costs to change. */
#include "lib/predict/stages.h"

enum { NARROW_BYTES = 16 };

static bool names_register(const struct instruction *instruction, unsigned number)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].file == FILE_GENERAL && !instruction->operands[i].fixed &&
            instruction->operands[i].number == number)
            return true;
    return false;
}

/* The first pass finds the state in which each repetition leaves the stack engine. */
static void find_stack_syncs(struct analysis *analysis)
{
    unsigned stack_pointer = analysis->block.decoder->stack_pointer;
    bool moved = false;

    for (int pass = 0; pass == 0 || (pass == 1 && moved); pass++) {
        for (struct step *step = analysis->steps; step < analysis->steps + analysis->step_count;
             step++) {
            step->syncs_stack = moved && names_register(step->instruction, stack_pointer);
            moved = (moved && !step->syncs_stack) || step->instruction->stack_bytes;
        }
    }
}

/* SSE code after wide AVX code makes some cores save the upper halves, and others merge them. */
static void find_switches(struct analysis *analysis)
{
    bool merges = analysis->model->parameters[PARAMETER_SSE_MERGES];
    bool upper_in_use = false;
    bool last_zeroed = false;
    unsigned switches = 0;

    for (int pass = 0; pass == 0 || (pass == 1 && upper_in_use); pass++) {
        switches = 0;
        for (struct step *step = analysis->steps; step < analysis->steps + analysis->step_count;
             step++) {
            enum upper_bits upper = step->instruction->upper_bits;

            step->merges_upper = merges && upper_in_use && upper == UPPER_KEPT;
            switches += upper_in_use && last_zeroed && upper == UPPER_KEPT;
            last_zeroed = upper == UPPER_NONE ? last_zeroed : upper == UPPER_ZEROED;
            upper_in_use |= upper == UPPER_ZEROED && step->instruction->vector_bytes > NARROW_BYTES;
            upper_in_use &= upper != UPPER_CLEARED;
        }
    }
    analysis->stall = switches * model_parameter(analysis->model, PARAMETER_SSE_AVX_SWITCH);
}

bool stage_modes(struct analysis *analysis)
{
    find_stack_syncs(analysis);
    find_switches(analysis);
    return true;
}
