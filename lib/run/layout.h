/*
 * Lays out a block as a loop whose trips can be set.
 *
 * A loop keeps its own body under a real backward branch. Its own counter ends it, if it has one.
 * Otherwise a count in a spare register takes the place of its closing compare. Any other block is
 * copied a few times into such a loop.
 *
 * No other conditional branch is to be taken, but its way depends on made-up data. So a trial
 * layout first traps at each one that goes the wrong way, and its condition is then reversed.
 */
#pragma once

#include "lib/isa/block.h"
#include "lib/isa/isa.h"

enum { LAYOUT_PLACES = BLOCK_INSTRUCTIONS_MAX, LAYOUT_RELATIVE_BYTES = 4096 };

enum branch_change { BRANCH_KEPT, BRANCH_REVERSED, BRANCH_DROPPED /* it went both ways */ };

struct loop_counter {
    unsigned number; /* of its register, or REGISTERS_MAX if it is in memory */
    int64_t step;    /* the loop ends when this brings it to 0 */
    bool is_own;
    size_t kept;          /* how many of the block's instructions stay */
    unsigned added_slots; /* that the loop takes, and the block does not */
};

struct layout {
    const struct block *block;
    size_t copies;        /* with at most LAYOUT_PLACES instructions in all */
    unsigned line_offset; /* of the loop's start */
    unsigned registers;   /* as in a kernel_call */
    bool zeroes_vectors;
    struct loop_counter counter;
    uint64_t *saved_stack;
    uint64_t *memory_counter; /* near the code */
    uint8_t *relative;        /* the same, for operands that are relative to it */
    uint8_t changes[BLOCK_INSTRUCTIONS_MAX];
    uint32_t offsets[LAYOUT_PLACES]; /* of each instruction of each copy, in the last layout */
};

/* False if it could leave itself, or could never end. */
bool layout_check(const struct block *block, probed_error *error);

struct loop_counter layout_choose_counter(const struct block *block, bool may_be_own);

/* Appends a function that takes the registers' values as its data. */
void layout_write(struct layout *layout, bool trial, struct code *code);

/* The instruction whose code has that offset in the last layout, or SIZE_MAX. */
size_t layout_instruction_at(const struct layout *layout, size_t offset);
