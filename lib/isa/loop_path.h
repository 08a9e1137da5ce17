/* One way round a loop, and the block that runs just that way. */
#pragma once

#include "lib/isa/loops.h"

enum path_kind {
    PATH_USUAL, /* with the fewest calls and taken branches, as a compiler lays out the likely one
                 */
    PATH_SHORTEST,
    PATH_LONGEST,
    PATH_KIND_COUNT
};

/* Where its instructions start in the graph's code. The last is a branch that leads backwards. */
struct loop_path {
    uint32_t offsets[BLOCK_INSTRUCTIONS_MAX];
    size_t count;
};

/* Any `weights`, one for each block of the graph, come before the kind: the most in all wins. */
bool loop_path_choose(const struct flow_graph *graph, const struct loop *loop, enum path_kind kind,
                      const uint32_t *weights, struct loop_path *path, probed_error *error);

/* As a block that is a loop, in which every other branch leads to the next instruction. */
bool loop_path_write(const struct flow_graph *graph, const struct loop_path *path,
                     uint8_t bytes[BLOCK_BYTES_MAX], size_t *size, probed_error *error);

/*
 * The least that any of a loop's arrays advances in an iteration, in bytes. It is 0 if the code
 * does not show that, or if the block is no loop.
 */
uint64_t loop_advance(const struct block *block);
