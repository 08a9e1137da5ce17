#include "lib/run/cases.h"

/* What malloc() guarantees, and compilers for the start of a loop. */
enum { ALIGNMENT = 16 };

enum { CASE_LATE_START = CASES_USUAL, CASE_MISALIGNED, CASE_SIMPLE_DATA, CASE_ZEROED };

static const struct {
    const char *description;
    struct setup setup;
} cases[CASE_COUNT] = {
    {"its code starts a cache line", {.line_offset = 0}},
    {"its code starts 16 bytes into a cache line", {{.seed = 1}, .line_offset = ALIGNMENT}},
    {"its code starts 32 bytes into a cache line", {{.seed = 2}, .line_offset = 2 * ALIGNMENT}},
    [CASE_LATE_START] = {"its code starts just before the end of a cache line",
                         {.line_offset = LINE_BYTES - ALIGNMENT / 2}},
    [CASE_MISALIGNED] = {"its arrays are aligned to only 16 bytes",
                         {.placement.misalignment = ALIGNMENT}},
    [CASE_SIMPLE_DATA] = {"its data are small and all the same",
                          {.placement.small_constants = true}},
    [CASE_ZEROED] = {"its vector registers were zeroed before it", {.zeroes_vectors = true}},
};

const char *case_describe(size_t index)
{
    return cases[index].description;
}

static bool merges_vector(const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].merges && instruction->operands[i].file == FILE_VECTOR)
            return true;
    return false;
}

struct sensitivities case_survey(const struct block *block, struct traced *scratch)
{
    static const enum fill fills[] = {FILL_NUMBERS, FILL_BYTES,
                                      FILL_SHORTS, [4] = FILL_INTS, [8] = FILL_POINTERS};
    unsigned chosen = (1U << CASES_USUAL) - 1;
    struct trace trace;

    trace_block(block, &(struct placement){0}, &trace, scratch);
    chosen |= block->is_loop << CASE_LATE_START;
    chosen |= (trace.index_bytes > 0 && trace.index_bytes < sizeof(uint64_t)) << CASE_SIMPLE_DATA;
    for (size_t i = 0; i < block->count; i++) {
        chosen |= (block->instructions[i].memory_bytes > ALIGNMENT) << CASE_MISALIGNED;
        chosen |= block->instructions[i].divides << CASE_SIMPLE_DATA;
        chosen |= merges_vector(&block->instructions[i]) << CASE_ZEROED;
    }
    return (struct sensitivities){fills[trace.index_bytes], chosen};
}

enum fill case_fill(size_t index, unsigned attempt, struct sensitivities sensitivities)
{
    enum fill fill = attempt >= 2 ? FILL_POINTERS : sensitivities.fill;

    return index == CASE_SIMPLE_DATA && fill != FILL_POINTERS ? FILL_ONES : fill;
}

struct setup case_setup(size_t index, unsigned attempt)
{
    struct setup setup = cases[index].setup;

    setup.placement.small_constants |= attempt == 1;
    setup.holds_addresses = attempt >= 2;
    setup.placement.stack_offset = attempt == 3 ? sizeof(uint64_t) : 0; /* as in a leaf function */
    return setup;
}
