/*
 * Lays out copies of a block, one after another.
 *
 * A loop's branch leads to the next copy, and no other conditional branch is taken. Which way a
 * branch really goes depends on made-up data. So a trial layout first traps at each one that goes
 * the wrong way, and its condition is then reversed.
 */
#pragma once

#include "lib/isa/block.h"
#include "lib/isa/isa.h"

/* Each copy has a place for each instruction, and this many are the most. */
enum { COPIES_PLACES = 2 * BLOCK_INSTRUCTIONS_MAX, COPIES_RELATIVE_BYTES = 4096 };

struct copies {
    const struct block *block;
    uint64_t values[REGISTERS_MAX]; /* of the general registers at the start */
    uint64_t *saved_stack;
    uint8_t *relative; /* memory near the code, for operands that are relative to it */
    bool reversed[COPIES_PLACES];
    uint32_t offsets[COPIES_PLACES]; /* of each place in the last layout */
};

/* False if it could leave itself, or could never end. */
bool copies_check(const struct block *block, probed_error *error);

/* Appends a function, and returns its start. */
const uint8_t *copies_lay_out(struct copies *copies, size_t count, bool trial, struct code *code);

/* The place whose code has that offset in the last layout, or SIZE_MAX. */
size_t copies_place_at(const struct copies *copies, size_t count, size_t offset);

/* Reverses the branch at a place, in its copy and the later ones. False if it cannot be. */
bool copies_reverse(struct copies *copies, size_t place);
