#include "lib/run/layout.h"

#include "lib/base/text.h"
#include "lib/isa/trace.h"

enum { MEMORY_COUNTER_SLOTS = 2 };

static bool check_instruction(const struct block *block, size_t index, probed_error *error)
{
    static const char *const names[] = {[FLOW_JUMP] = "a jump",
                                        [FLOW_INDIRECT] = "an indirect jump",
                                        [FLOW_CALL] = "a call",
                                        [FLOW_RETURN] = "a return",
                                        [FLOW_SYSTEM] = "a system call or interrupt"};
    const struct instruction *instruction = &block->instructions[index];
    enum flow flow = instruction->flow;

    /* It might branch, or overwrite the register that counts the trips. */
    if (instruction->is_unknown)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "no known %s instruction starts at byte %u",
                    block->decoder->arch, instruction->offset);
    if (instruction->is_thread_local &&
        (!instruction->memory_bytes || instruction->stack_bytes ||
         strstr(instruction->form, "sreg") || text_starts(instruction->form, "lfs ") ||
         text_starts(instruction->form, "lgs ")))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "the instruction at byte %u would reach the process's own thread pointer",
                    instruction->offset);
    return flow == FLOW_NEXT || flow == FLOW_BRANCH || block_target(block, index) != SIZE_MAX ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s at byte %u would leave the block", names[flow],
                instruction->offset);
}

bool layout_check(const struct block *block, probed_error *error)
{
    bool has_branch = false;

    for (size_t i = 0; i < block->count; i++) {
        if (!check_instruction(block, i, error))
            return false;
        has_branch |= block->instructions[i].flow == FLOW_BRANCH;
    }
    return !block->is_loop || has_branch ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "an endless loop: no branch leads out of it");
}

/* A bit for each general register that these instructions write, or else use in any way. */
static uint32_t find_registers(const struct instruction *first, size_t count, bool only_written)
{
    uint32_t found = 0;

    for (const struct instruction *each = first; each < first + count; each++)
        for (const struct operand *operand = each->operands;
             operand < each->operands + each->operand_count; operand++)
            if (operand->file == FILE_GENERAL && (operand->written || !only_written))
                found |= UINT32_C(1) << operand->number;
    return found;
}

/* Whether it only adds a constant to a register that nothing else in the block writes. */
static bool is_counter(const struct block *block, size_t index)
{
    const struct instruction *instruction = &block->instructions[index];
    const struct operand *first = &instruction->operands[0];
    uint32_t others = find_registers(block->instructions, index, true) |
                      find_registers(instruction + 1, block->count - index - 1, true);
    uint32_t own = UINT32_C(1) << first->number;

    return instruction->is_sum && instruction->immediate && first->file == FILE_GENERAL &&
           first->written && !instruction->memory_bytes &&
           find_registers(instruction, 1, false) == own && !(others & own);
}

static bool is_plain_compare(const struct block *block, size_t index)
{
    const struct instruction *instruction = &block->instructions[index];

    for (size_t i = 0; i < index; i++)
        if (block_target(block, i) == index + 1)
            return false;
    return instruction->flags_written && !instruction->memory_bytes && !instruction->vector_bytes &&
           !find_registers(instruction, 1, true);
}

struct loop_counter layout_choose_counter(const struct block *block, bool may_be_own)
{
    struct loop_counter counter = {.step = -1, .kept = block->count - block->is_loop};
    bool tests_flags = block->is_loop && block->instructions[counter.kept].flags_read;
    size_t setter = counter.kept;

    while (setter > 0 && !block->instructions[--setter].flags_written)
        ;
    if (tests_flags && may_be_own && block->instructions[setter].flags_written &&
        is_counter(block, setter))
        return (struct loop_counter){block->instructions[setter].operands[0].number,
                                     block->instructions[setter].immediate, true, counter.kept, 0};

    bool is_adjacent = tests_flags && setter + 1 == counter.kept;
    if (is_adjacent && is_plain_compare(block, setter))
        counter.kept--;
    else
        counter.added_slots = is_adjacent || !block->is_loop;

    uint32_t spare =
        isa_counter_registers & ~find_registers(block->instructions, counter.kept, false);
    counter.number = spare ? (unsigned)__builtin_ctz(spare) : REGISTERS_MAX;
    counter.added_slots += spare ? 0 : MEMORY_COUNTER_SLOTS;
    return counter;
}

static int64_t target_of(const struct instruction *instruction)
{
    return instruction->offset + instruction->length + instruction->displacement;
}

static bool overlap(const struct instruction *a, const struct instruction *b)
{
    return target_of(a) < target_of(b) + (int64_t)size_max(1, b->memory_bytes) &&
           target_of(b) < target_of(a) + (int64_t)size_max(1, a->memory_bytes);
}

/*
 * Where the nth operand starts in its line. It is aligned to its size, but not all are at the
 * start, where they would compete for one bank of the cache.
 */
static size_t place_in_line(size_t n, size_t size_bytes)
{
    size_t alignment = sizeof(uint64_t);

    while (alignment < size_bytes)
        alignment *= 2;
    return size_bytes > 0 ? n * alignment % LINE_BYTES : 0;
}

/* Operands that overlap stay together, around the widest. */
static void relocate(const struct layout *layout, size_t index, uint8_t *bytes)
{
    enum { LINES = LAYOUT_RELATIVE_BYTES / LINE_BYTES - 2 }; /* with a spare at each end */
    const struct instruction *all = layout->block->instructions;
    const struct instruction *widest = NULL;
    size_t start = 0;

    for (size_t i = 0, seen = 0; i < layout->block->count; seen += !!all[i++].relative_at) {
        if (all[i].relative_at && overlap(&all[i], &all[index]) &&
            (!widest || all[i].memory_bytes > widest->memory_bytes)) {
            widest = &all[i];
            start = (1 + seen % LINES) * LINE_BYTES + place_in_line(seen, all[i].memory_bytes);
        }
    }

    int64_t within = widest ? (target_of(&all[index]) - target_of(widest)) % LINE_BYTES : 0;
    int32_t distance = (int32_t)(layout->relative + start + within - (bytes + all[index].length));
    memcpy(bytes + all[index].relative_at, &distance, sizeof distance);
}

/* Returns the copy, or NULL if there is none. */
static uint8_t *append(const struct layout *layout, size_t index, struct code *code)
{
    const struct instruction *instruction = &layout->block->instructions[index];
    uint8_t *bytes = code->bytes + code->size;

    if (layout->changes[index] == BRANCH_DROPPED) {
        isa_append_nops(code, instruction->length);
        return NULL;
    }
    code_append(code, layout->block->bytes + instruction->offset, instruction->length);
    if (code->failed)
        return NULL;
    if (instruction->is_thread_local)
        isa_leave_thread_storage(bytes, instruction);
    if (instruction->relative_at)
        relocate(layout, index, bytes);
    if (layout->changes[index] == BRANCH_REVERSED)
        isa_invert(bytes, instruction);
    return bytes;
}

/* Only the instructions that are meant to run. A branch skips a trap if it goes the right way. */
static void append_trial(const struct layout *layout, uint32_t *offsets, struct code *code)
{
    const struct block *block = layout->block;

    for (size_t i = 0, next = 0; i < layout->counter.kept; i++) {
        const struct instruction *instruction = &block->instructions[i];

        offsets[i] = (uint32_t)code->size;
        if (i != next)
            continue;
        next = block_next(block, i);

        uint8_t *bytes = instruction->flow == FLOW_JUMP ? NULL : append(layout, i, code);
        if (bytes)
            isa_load_for_prefetch(bytes, instruction);
        if (!bytes || instruction->flow != FLOW_BRANCH)
            continue;
        if (isa_invert(bytes, instruction))
            isa_append_trap(code);
        block->decoder->retarget(bytes, instruction, code->bytes + code->size - bytes);
    }
}

static void append_copy(const struct layout *layout, uint32_t *offsets, struct code *code)
{
    const struct block *block = layout->block;

    for (size_t i = 0; i < layout->counter.kept; i++) {
        const struct instruction *instruction = &block->instructions[i];
        size_t target = block_target(block, i);

        offsets[i] = (uint32_t)code->size;

        uint8_t *bytes = append(layout, i, code);
        if (bytes && instruction->flow == FLOW_BRANCH &&
            (target > layout->counter.kept || (target == 0 && block->is_loop)))
            block->decoder->retarget(bytes, instruction, instruction->length);
    }
}

void layout_write(struct layout *layout, bool trial, struct code *code)
{
    const struct loop_counter *counter = &layout->counter;

    trial &= !block_has_inner_loop(layout->block); /* whose branches go as its own data say */
    if (layout->zeroes_vectors)
        isa_zero_vectors(code, layout->registers);
    isa_begin_block(code, layout->saved_stack);
    isa_append_nops(code, (layout->line_offset - code->size) % CODE_ALIGNMENT);

    size_t start = code->size;
    for (size_t copy = 0; copy < layout->copies; copy++)
        (trial ? append_trial : append_copy)(layout, &layout->offsets[copy * counter->kept], code);
    if (!counter->is_own)
        isa_append_countdown(code, counter->number, layout->memory_counter);
    isa_append_loop_branch(code, start);
    isa_end_block(code, layout->saved_stack);
}

size_t layout_instruction_at(const struct layout *layout, size_t offset)
{
    size_t place = layout->copies * layout->counter.kept;

    while (place > 0 && layout->offsets[place - 1] > offset)
        place--;
    return place > 0 ? (place - 1) % layout->counter.kept : SIZE_MAX;
}
