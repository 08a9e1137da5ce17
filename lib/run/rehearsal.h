/*
 * Prepares a block for timing, by running it: finds the pages that it touches, the way that its
 * branches go, and how many trips stay within L1 and within an idle moment.
 */
#pragma once

#include "lib/isa/guard.h"
#include "lib/run/layout.h"
#include "lib/run/pages.h"
#include "lib/timing/tick.h"

enum { REHEARSAL_LINES_MAX = 512 };

/* The cost of a block is the difference between a long and a short run of its loop. */
enum { RUN_LONG, RUN_SHORT, RUN_COUNT };

/* What is made up for a block, besides the contents of memory. */
struct setup {
    struct placement placement; /* but for its base */
    unsigned line_offset;       /* of the loop's start */
    bool zeroes_vectors;
    bool holds_addresses; /* any register may, whether it is a vector or seems to be a counter */
};

struct prepared_block {
    uint8_t *mapping; /* the code, and then the memory that must be near it */
    struct guarded_kernel call;
    struct trace trace;
    uint64_t *counter;
    int64_t counter_step;
    size_t copies; /* of the block in each trip */
    size_t trips[RUN_COUNT];
    size_t jitter; /* by how many a run's trips may differ from those */
    unsigned added_slots;
    bool depends_on_memory; /* what it stores may change where it goes, or what it touches */
    double run_ns[RUN_COUNT];
    size_t dirty_count;
    uint8_t *dirty_lines[REHEARSAL_LINES_MAX];
};

/* What all blocks share. */
struct rehearsal {
    struct pages pages;
    const struct tick *tick;
    uint64_t saved_stack;
    struct layout layout;
    struct traced traced[BLOCK_INSTRUCTIONS_MAX];
};

/* The guard must have been started. Release the block with rehearsal_release() in any case. */
bool rehearsal_prepare(struct rehearsal *rehearsal, const struct block *block,
                       const struct setup *setup, struct prepared_block *prepared,
                       probed_error *error);
void rehearsal_release(const struct rehearsal *rehearsal, struct prepared_block *prepared);

/* Runs its loop once. Its pages must be open. */
void rehearsal_run(struct prepared_block *prepared, size_t trips);
