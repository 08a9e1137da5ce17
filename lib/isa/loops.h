/*
 * Finds the loops in a function's machine code. A loop is a strongly connected part of the control
 * flow graph, and those inside it are what stays connected without the edges to its header.
 */
#pragma once

#include "lib/isa/block.h"

#define FLOW_NONE UINT32_MAX

/* Offsets are from the start of the code. One with no bytes stands for a table of jumps. */
struct basic_block {
    uint32_t start, last, end; /* `last` is where its last instruction starts */
    uint32_t next[2];          /* by falling through, and by its branch; or FLOW_NONE */
    uint32_t loop;             /* the innermost that it is in, or FLOW_NONE */
    uint32_t position;         /* in `order` */
    uint32_t instruction_count;
    bool calls, is_conditional;
};

struct loop {
    uint32_t first, count; /* its blocks in `order`, with those of inner loops; the header first */
    uint32_t depth;
    bool is_innermost;
};

struct flow_graph {
    const struct decoder *decoder;
    const uint8_t *bytes; /* the caller's */
    size_t size;
    struct basic_block *blocks; /* by address, and then those with no bytes */
    size_t block_count, real_count;
    uint32_t *order; /* only an edge to a loop's header leads backwards in it */
    struct loop *loops;
    size_t loop_count;
};

/*
 * If the code is known to be one function, an indirect jump is taken to reach each block that
 * nothing else does. Release the graph with loops_free(), even if this fails.
 */
bool loops_find(struct flow_graph *graph, const struct decoder *decoder, const uint8_t *bytes,
                size_t size, bool is_one_function, probed_error *error);
void loops_free(struct flow_graph *graph);

/* The block that holds this offset, which must be within the code. */
uint32_t loops_block_at(const struct flow_graph *graph, size_t offset);

static inline bool loop_contains(const struct flow_graph *graph, const struct loop *loop,
                                 uint32_t block)
{
    return block != FLOW_NONE && graph->blocks[block].position - loop->first < loop->count;
}

static inline const struct basic_block *loop_header(const struct flow_graph *graph,
                                                    const struct loop *loop)
{
    return &graph->blocks[graph->order[loop->first]];
}

/* The branches that stay in the loop whichever way they go. */
size_t loop_count_branches(const struct flow_graph *graph, const struct loop *loop);
