#include "lib/run/copies.h"

#include "lib/run/pages.h"

static bool check_instruction(const struct block *block, size_t index, probed_error *error)
{
    static const char *const names[] = {[FLOW_JUMP] = "a jump",
                                        [FLOW_INDIRECT] = "an indirect jump",
                                        [FLOW_CALL] = "a call",
                                        [FLOW_RETURN] = "a return",
                                        [FLOW_SYSTEM] = "a system call or interrupt"};
    const struct instruction *instruction = &block->instructions[index];
    enum flow flow = instruction->flow;

    return flow == FLOW_NEXT || flow == FLOW_BRANCH || block_target(block, index) != SIZE_MAX ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s at byte %u would leave the block", names[flow],
                instruction->offset);
}

bool copies_check(const struct block *block, probed_error *error)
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

static bool closes_loop(const struct block *block, size_t index)
{
    return block->is_loop && index == block->count - 1;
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
    return size_bytes > 0 ? n * alignment % PAGES_LINE_BYTES : 0;
}

/* Operands that overlap stay together, around the widest. */
static void relocate(const struct copies *copies, size_t index, uint8_t *bytes)
{
    enum { LINES = COPIES_RELATIVE_BYTES / PAGES_LINE_BYTES - 2 }; /* with a spare at each end */
    const struct instruction *all = copies->block->instructions;
    const struct instruction *widest = NULL;
    size_t start = 0;

    for (size_t i = 0, seen = 0; i<copies->block->count; seen += all[i++].relative_at> 0) {
        if (all[i].relative_at && overlap(&all[i], &all[index]) &&
            (!widest || all[i].memory_bytes > widest->memory_bytes)) {
            widest = &all[i];
            start =
                (1 + seen % LINES) * PAGES_LINE_BYTES + place_in_line(seen, all[i].memory_bytes);
        }
    }

    int64_t within = widest ? (target_of(&all[index]) - target_of(widest)) % PAGES_LINE_BYTES : 0;
    int32_t distance = (int32_t)(copies->relative + start + within - (bytes + all[index].length));
    memcpy(bytes + all[index].relative_at, &distance, sizeof distance);
}

/* Returns the copy, or NULL if there was no room. */
static uint8_t *append(struct copies *copies, size_t place, struct code *code)
{
    size_t index = place % copies->block->count;
    const struct instruction *instruction = &copies->block->instructions[index];
    uint8_t *bytes = code->bytes + code->size;

    copies->offsets[place] = (uint32_t)code->size;
    code_append(code, copies->block->bytes + instruction->offset, instruction->length);
    if (code->failed)
        return NULL;
    if (instruction->relative_at)
        relocate(copies, index, bytes);
    if (copies->reversed[place])
        isa_invert(bytes, instruction);
    return bytes;
}

/* Only the instructions that are meant to run. A branch skips a trap if it goes the right way. */
static void append_trial(struct copies *copies, size_t first, struct code *code)
{
    const struct block *block = copies->block;

    for (size_t i = 0, next = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];

        copies->offsets[first + i] = (uint32_t)code->size;
        if (i != next)
            continue;
        next = block_next(block, i);

        uint8_t *bytes = instruction->flow == FLOW_JUMP ? NULL : append(copies, first + i, code);
        if (!bytes || instruction->flow != FLOW_BRANCH)
            continue;
        if (closes_loop(block, i) || isa_invert(bytes, instruction))
            isa_append_trap(code);
        isa_retarget(bytes, instruction, code->bytes + code->size - bytes);
    }
}

static void append_copy(struct copies *copies, size_t first, struct code *code)
{
    const struct block *block = copies->block;

    for (size_t i = 0; i < block->count; i++) {
        const struct instruction *instruction = &block->instructions[i];
        uint8_t *bytes = append(copies, first + i, code);

        if (closes_loop(block, i))
            isa_append_nops(code, -code->size % CODE_ALIGNMENT);
        if (bytes && (closes_loop(block, i) ||
                      (instruction->flow == FLOW_BRANCH && block_target(block, i) == SIZE_MAX)))
            isa_retarget(bytes, instruction, code->bytes + code->size - bytes);
    }
}

const uint8_t *copies_lay_out(struct copies *copies, size_t count, bool trial, struct code *code)
{
    const uint8_t *start = code->bytes + code->size;

    trial &= !block_has_inner_loop(copies->block); /* whose branches go as its own data say */
    isa_begin_block(code, copies->saved_stack, copies->values);
    isa_append_nops(code, -code->size % CODE_ALIGNMENT);
    for (size_t copy = 0; copy < count; copy++)
        (trial ? append_trial : append_copy)(copies, copy * copies->block->count, code);
    isa_end_block(code, copies->saved_stack);
    return start;
}

size_t copies_place_at(const struct copies *copies, size_t count, size_t offset)
{
    size_t place = count * copies->block->count;

    while (place > 0 && copies->offsets[place - 1] > offset)
        place--;
    return place - 1;
}

bool copies_reverse(struct copies *copies, size_t place)
{
    const struct block *block = copies->block;
    const struct instruction *branch = &block->instructions[place % block->count];
    bool reversed = !copies->reversed[place];
    uint8_t bytes[ENCODING_MAX];

    memcpy(bytes, block->bytes + branch->offset, branch->length);
    if (branch->flow != FLOW_BRANCH || !isa_invert(bytes, branch))
        return false;
    for (; place < COPIES_PLACES; place += block->count)
        copies->reversed[place] = reversed;
    return true;
}
