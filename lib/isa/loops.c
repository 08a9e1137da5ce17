#include "lib/isa/loops.h"

#include <stdlib.h>
#include <string.h>

/* Each level looks at its blocks again, so the depth bounds the time. */
enum { DEPTH_MAX = 32 };

/* For each byte of the code. */
enum { STARTS_INSTRUCTION = 1, IS_TARGET = 2, FOLLOWS_BRANCH = 4, IS_CALL = 8, IS_PADDING = 16 };

static struct outline skim(const struct flow_graph *graph, size_t at)
{
    struct outline outline;

    return graph->decoder->skim(graph->bytes + at, graph->size - at, &outline)
               ? outline
               : (struct outline){.length = 1, .flow = FLOW_RETURN};
}

static bool is_direct(enum flow flow)
{
    return flow == FLOW_BRANCH || flow == FLOW_JUMP;
}

static void mark(const struct flow_graph *graph, uint8_t *marks)
{
    marks[0] = FOLLOWS_BRANCH;
    for (size_t at = 0; at < graph->size;) {
        struct outline outline = skim(graph, at);
        size_t target = at + (size_t)outline.target;

        marks[at] |= STARTS_INSTRUCTION | (outline.flow == FLOW_CALL ? IS_CALL : 0) |
                     (outline.is_padding ? IS_PADDING : 0);
        if (is_direct(outline.flow) && target < graph->size)
            marks[target] |= IS_TARGET;
        at += outline.length;
        if (is_direct(outline.flow) || outline.flow == FLOW_INDIRECT || outline.flow == FLOW_RETURN)
            marks[at] |= FOLLOWS_BRANCH;
    }
}

static bool starts_block(uint8_t marks)
{
    return marks & STARTS_INSTRUCTION && marks & (IS_TARGET | FOLLOWS_BRANCH);
}

static void cut_blocks(struct flow_graph *graph, const uint8_t *marks)
{
    struct basic_block *block = graph->blocks;

    for (uint32_t at = 0; at < graph->size; at++) {
        if (starts_block(marks[at])) {
            block = &graph->blocks[graph->real_count++];
            *block = (struct basic_block){.start = at, .loop = FLOW_NONE};
        }
        if (marks[at] & STARTS_INSTRUCTION) {
            block->last = at;
            block->instruction_count++;
            block->calls |= !!(marks[at] & IS_CALL);
        }
        block->end = at + 1;
    }
    graph->block_count = graph->real_count;
}

uint32_t loops_block_at(const struct flow_graph *graph, size_t offset)
{
    size_t low = 0;

    for (size_t high = graph->real_count; high - low > 1;) {
        size_t middle = (low + high) / 2;

        *(graph->blocks[middle].start <= offset ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

/* A jump to itself is what a linker has yet to fill in. Returns whether any jump is indirect. */
static bool connect(struct flow_graph *graph, const uint8_t *marks, bool has_table)
{
    bool any_indirect = false;

    for (uint32_t i = 0; i < graph->real_count; i++) {
        struct basic_block *block = &graph->blocks[i];
        struct outline outline = skim(graph, block->last);
        size_t target = block->last + (size_t)outline.target;
        bool goes_on = outline.flow != FLOW_JUMP && outline.flow != FLOW_INDIRECT &&
                       outline.flow != FLOW_RETURN;

        block->is_conditional = outline.flow == FLOW_BRANCH;
        block->next[0] = goes_on && i + 1 < graph->real_count ? i + 1 : FLOW_NONE;
        block->next[1] = is_direct(outline.flow) && outline.target != 0 && target < graph->size &&
                                 starts_block(marks[target])
                             ? loops_block_at(graph, target)
                         : outline.flow == FLOW_INDIRECT && has_table ? (uint32_t)graph->real_count
                                                                      : FLOW_NONE;
        any_indirect |= outline.flow == FLOW_INDIRECT;
    }
    return any_indirect;
}

static bool is_only_padding(const struct basic_block *block, const uint8_t *marks)
{
    for (uint32_t at = block->start; at < block->end; at++)
        if ((marks[at] & (STARTS_INSTRUCTION | IS_PADDING)) == STARTS_INSTRUCTION)
            return false;
    return true;
}

/* A chain of empty blocks, each of which leads to one block that has no other way in. */
static void add_jump_table(struct flow_graph *graph, const uint8_t *marks)
{
    struct basic_block entry = {.next = {FLOW_NONE, FLOW_NONE}, .loop = FLOW_NONE};

    for (uint32_t i = 1; i < graph->real_count; i++) {
        const struct basic_block *block = &graph->blocks[i];

        if (marks[block->start] & IS_TARGET || block[-1].next[0] == i ||
            is_only_padding(block, marks))
            continue;
        graph->blocks[graph->block_count] = entry;
        graph->blocks[graph->block_count].next[0] = (uint32_t)graph->block_count + 1;
        graph->blocks[graph->block_count++].next[1] = i;
    }
    graph->blocks[graph->block_count++] = entry;
}

/* Tarjan's algorithm, with its own stack, on the blocks of one loop or of the whole code. */
struct search {
    struct flow_graph *graph;
    struct visit {
        uint32_t number, lowest, caller; /* the first is 0 until it is seen */
        uint8_t edge;
        bool is_placed;
    } * visits;
    uint32_t *stack, *members;
    uint32_t stack_size, seen;
    struct loop outer;
    uint32_t outer_index, header, free_end; /* `order` is filled from its end */
};

static uint32_t follow(const struct search *search, uint32_t from, unsigned edge)
{
    uint32_t to = search->graph->blocks[from].next[edge];

    return to != search->header && loop_contains(search->graph, &search->outer, to) ? to
                                                                                    : FLOW_NONE;
}

static void enter(struct search *search, uint32_t block, uint32_t caller)
{
    search->seen++;
    search->visits[block] = (struct visit){search->seen, search->seen, caller, 0, false};
    search->stack[search->stack_size++] = block;
}

static void place_component(struct search *search, uint32_t root)
{
    struct flow_graph *graph = search->graph;
    uint32_t end = search->free_end;
    bool is_loop = search->stack[search->stack_size - 1] != root ||
                   follow(search, root, 0) == root || follow(search, root, 1) == root;

    for (uint32_t block = FLOW_NONE; block != root;) {
        block = search->stack[--search->stack_size];
        search->visits[block].is_placed = true;
        graph->order[--search->free_end] = block;
        graph->blocks[block].position = search->free_end;
        graph->blocks[block].loop = is_loop ? (uint32_t)graph->loop_count : search->outer_index;
    }
    if (!is_loop)
        return;
    graph->loops[graph->loop_count++] =
        (struct loop){search->free_end, end - search->free_end, search->outer.depth + 1, false};
}

static void search_from(struct search *search, uint32_t block)
{
    for (enter(search, block, FLOW_NONE); block != FLOW_NONE;) {
        struct visit *visit = &search->visits[block];
        uint32_t to = visit->edge < 2 ? follow(search, block, visit->edge) : FLOW_NONE;

        if (to != FLOW_NONE && !search->visits[to].number) {
            enter(search, to, block);
            block = to;
        } else if (visit->edge++ < 2) {
            if (to != FLOW_NONE && !search->visits[to].is_placed)
                visit->lowest = (uint32_t)size_min(visit->lowest, search->visits[to].lowest);
        } else {
            if (visit->lowest == visit->number)
                place_component(search, block);
            block = visit->caller;
        }
    }
}

static void split(struct search *search, struct loop outer, uint32_t index)
{
    uint32_t *members = search->members;

    memcpy(members, search->graph->order + outer.first, outer.count * sizeof *members);
    search->outer = outer;
    search->outer_index = index;
    search->header = index == FLOW_NONE ? FLOW_NONE : members[0];
    search->free_end = outer.first + outer.count;
    search->seen = 0;
    for (uint32_t i = 0; i < outer.count; i++)
        search->visits[members[i]].number = 0;
    for (uint32_t i = 0; i < outer.count; i++)
        if (!search->visits[members[i]].number)
            search_from(search, members[i]);
}

static bool nest(struct flow_graph *graph)
{
    size_t count = graph->block_count;

    if (count == 0)
        return true;

    struct search search = {.graph = graph,
                            .visits = calloc(count, sizeof *search.visits),
                            .stack = calloc(count, sizeof *search.stack),
                            .members = calloc(count, sizeof *search.members)};

    graph->order = calloc(count, sizeof *graph->order);
    graph->loops = calloc(count, sizeof *graph->loops); /* no two have one header */

    bool ok = search.visits && search.stack && search.members && graph->order && graph->loops;
    for (uint32_t i = 0; ok && i < count; i++)
        graph->order[i] = graph->blocks[i].position = i;
    if (ok)
        split(&search, (struct loop){.count = (uint32_t)count}, FLOW_NONE);
    for (uint32_t i = 0; ok && i < graph->loop_count && graph->loops[i].depth < DEPTH_MAX; i++) {
        size_t before = graph->loop_count;

        split(&search, graph->loops[i], i);
        graph->loops[i].is_innermost = graph->loop_count == before;
    }
    free(search.visits);
    free(search.stack);
    free(search.members);
    return ok;
}

bool loops_find(struct flow_graph *graph, const struct decoder *decoder, const uint8_t *bytes,
                size_t size, bool is_one_function, probed_error *error)
{
    uint8_t *marks = calloc(size + 1, 1);
    size_t count = 0;

    *graph = (struct flow_graph){.decoder = decoder, .bytes = bytes, .size = size};
    if (!marks)
        return FAIL_MEMORY(error);
    mark(graph, marks);
    for (size_t at = 0; at < size; at++)
        count += starts_block(marks[at]);
    graph->blocks = calloc((1 + is_one_function) * count + 1, sizeof *graph->blocks);
    if (graph->blocks) {
        cut_blocks(graph, marks);
        if (connect(graph, marks, is_one_function) && is_one_function)
            add_jump_table(graph, marks);
    }
    free(marks);
    return (graph->blocks && nest(graph)) || FAIL_MEMORY(error);
}

void loops_free(struct flow_graph *graph)
{
    free(graph->blocks);
    free(graph->order);
    free(graph->loops);
    *graph = (struct flow_graph){0};
}

size_t loop_count_branches(const struct flow_graph *graph, const struct loop *loop)
{
    size_t count = 0;

    for (uint32_t i = loop->first; i < loop->first + loop->count; i++) {
        const struct basic_block *block = &graph->blocks[graph->order[i]];
        bool jumps_by_table = block->next[1] != FLOW_NONE && block->next[1] >= graph->real_count;

        count += block->end > block->start && loop_contains(graph, loop, block->next[1]) &&
                 (jumps_by_table ||
                  (block->next[0] != block->next[1] && loop_contains(graph, loop, block->next[0])));
    }
    return count;
}
