/*
 * Prepares a block for timing, by running it: finds the pages that it touches, the way that its
 * branches go, and how many copies of it stay within L1 and within an idle moment.
 */
#pragma once

#include "lib/isa/guard.h"
#include "lib/run/copies.h"
#include "lib/run/pages.h"
#include "lib/timing/tick.h"

enum { REHEARSAL_LINES_MAX = 512 };

/* The cost of a block is the difference between a long and a short run of copies. */
enum { RUN_LONG, RUN_SHORT, RUN_COUNT };

struct prepared_block {
    uint8_t *mapping; /* the code, and then the memory for relative operands */
    struct guarded_kernel calls[RUN_COUNT];
    size_t copies[RUN_COUNT];
    double run_ns[RUN_COUNT];
    uint8_t *dirty_lines[REHEARSAL_LINES_MAX];
    size_t dirty_count;
};

/* What all blocks share. */
struct rehearsal {
    struct pages pages;
    const struct tick *tick;
    uint64_t saved_stack;
    struct copies copies;
};

/* The guard must have been started. Release the block with rehearsal_release() in any case. */
bool rehearsal_prepare(struct rehearsal *rehearsal, const struct block *block,
                       struct prepared_block *prepared, probed_error *error);
void rehearsal_release(const struct rehearsal *rehearsal, struct prepared_block *prepared);
