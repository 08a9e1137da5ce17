#include "lib/isa/loop_path.h"

#include <stdlib.h>
#include <string.h>

#include "lib/isa/trace.h"

/* In taken branches. A call in a loop is most often for an error, or to make room. */
enum { CALL_PENALTY = 4, WEIGHT_SCALE = 1 << 16 };

_Static_assert(BLOCK_INSTRUCTIONS_MAX *INSTRUCTION_BYTES_MAX <= BLOCK_BYTES_MAX, "any path fits");

/* The best way from a block back to the header. */
struct way {
    int64_t score;
    uint32_t next; /* FLOW_NONE if there is no way */
};

static int64_t score_step(const struct basic_block *block, unsigned edge, enum path_kind kind)
{
    if (kind == PATH_USUAL)
        return -(int64_t)(block->end > block->start ? edge + CALL_PENALTY * block->calls : 0);
    return kind == PATH_LONGEST ? block->instruction_count : -(int64_t)block->instruction_count;
}

static void find_ways(const struct flow_graph *graph, const struct loop *loop, enum path_kind kind,
                      const uint32_t *weights, struct way *ways)
{
    for (uint32_t i = loop->count; i-- > 0;) {
        uint32_t index = graph->order[loop->first + i];
        const struct basic_block *block = &graph->blocks[index];

        ways[i].next = FLOW_NONE;
        for (unsigned edge = 0; edge < 2; edge++) {
            if (!loop_contains(graph, loop, block->next[edge]))
                continue;

            uint32_t to = graph->blocks[block->next[edge]].position - loop->first;
            if (to > 0 && (to <= i || ways[to].next == FLOW_NONE))
                continue;

            int64_t score = score_step(block, edge, kind) + (to > 0 ? ways[to].score : 0) +
                            (weights ? (int64_t)weights[index] * WEIGHT_SCALE : 0);
            if (ways[i].next == FLOW_NONE || score > ways[i].score)
                ways[i] = (struct way){score, to};
        }
    }
}

static const struct basic_block *member(const struct flow_graph *graph, const struct loop *loop,
                                        uint32_t index)
{
    return &graph->blocks[graph->order[loop->first + index]];
}

/* The path ends with its highest block, whose branch must lead backwards. */
static bool list_instructions(const struct flow_graph *graph, const struct loop *loop,
                              const struct way *ways, struct loop_path *path, probed_error *error)
{
    uint32_t last = 0;

    for (uint32_t i = ways[0].next; i != 0; i = ways[i].next)
        last = member(graph, loop, i)->end > member(graph, loop, last)->end ? i : last;
    path->count = 0;
    for (uint32_t i = ways[last].next;; i = ways[i].next) {
        const struct basic_block *block = member(graph, loop, i);
        struct outline outline;

        if (path->count + block->instruction_count > BLOCK_INSTRUCTIONS_MAX)
            return FAIL(error, PROBED_ERROR_LIMIT, "a block has at most %d instructions",
                        BLOCK_INSTRUCTIONS_MAX);
        for (uint32_t at = block->start;
             at < block->end && graph->decoder->skim(graph->bytes + at, graph->size - at, &outline);
             at += outline.length)
            path->offsets[path->count++] = at;
        if (i == last)
            return true;
    }
}

bool loop_path_choose(const struct flow_graph *graph, const struct loop *loop, enum path_kind kind,
                      const uint32_t *weights, struct loop_path *path, probed_error *error)
{
    struct way *ways = calloc(loop->count, sizeof *ways);

    if (!ways)
        return FAIL_MEMORY(error);
    find_ways(graph, loop, kind, weights, ways);

    bool ok = (ways[0].next != FLOW_NONE ||
               FAIL(error, PROBED_ERROR_LIMIT, "every way round it needs an inner loop")) &&
              list_instructions(graph, loop, ways, path, error);
    free(ways);
    return ok;
}

/* An operand that is relative to its instruction keeps its place among the others. */
static void move_operand(uint8_t *bytes, const struct instruction *instruction, int64_t moved)
{
    uint32_t displacement = (uint32_t)(instruction->displacement - moved);

    memcpy(bytes + instruction->relative_at, &displacement, sizeof displacement);
}

bool loop_path_write(const struct flow_graph *graph, const struct loop_path *path,
                     uint8_t bytes[BLOCK_BYTES_MAX], size_t *size, probed_error *error)
{
    const struct decoder *decoder = graph->decoder;
    struct instruction instruction;

    *size = 0;
    for (size_t i = 0; i < path->count; i++) {
        uint32_t offset = path->offsets[i];
        uint8_t *copy = bytes + *size;

        if (!decoder->decode(graph->bytes + offset, graph->size - offset, &instruction))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "no known %s instruction starts at byte %zu", decoder->arch, *size);
        memcpy(copy, graph->bytes + offset, instruction.length);
        if (instruction.relative_at)
            move_operand(copy, &instruction, (int64_t)*size - offset + path->offsets[0]);
        *size += instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP
                     ? decoder->retarget(copy, &instruction,
                                         i + 1 < path->count ? instruction.length : -(int64_t)*size)
                     : instruction.length;
    }
    return true;
}

static uint64_t least_stride(uint64_t least, const struct access *access)
{
    uint64_t stride = access->stride < 0 ? 0 - (uint64_t)access->stride : (uint64_t)access->stride;

    return access->bytes && access->regular && stride && stride <= INT32_MAX &&
                   (!least || stride < least)
               ? stride
               : least;
}

uint64_t loop_advance(const struct block *block)
{
    struct traced *traced = block->is_loop ? malloc(2 * block->count * sizeof *traced) : NULL;
    uint64_t least = 0;

    if (!traced)
        return 0;
    trace_known_strides(block, traced, traced + block->count);
    for (size_t i = 0; i < block->count; i++)
        if (!block->instructions[i].stack_bytes)
            least = least_stride(least_stride(least, &traced[i].load), &traced[i].store);
    free(traced);
    return least;
}
