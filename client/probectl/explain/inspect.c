#include "client/probectl/explain/inspect.h"

#include <assert.h>
#include <stdlib.h>

#include "client/probectl/explain/evidence.h"
#include "lib/base/clock.h"
#include "lib/isa/trace.h"

/* Enough to see a stride, or that a branch is no puzzle. One that is gets watched for longer. */
enum { FIRST_HITS = 48 };
static const double PUZZLING_MISS_RATE = 0.04;

enum { SAMPLES_FEWEST = 12, WATCHES_OF_A_KIND = WATCHES_MAX / 2, CANDIDATES_MAX = 64 };
static const double SHARE_LEAST = 0.01;

static const double BUDGET_SHARE = 0.015; /* of the command's time */

/* A hit takes 1 to 20 µs, the most in a virtual machine. A longer gap is the loop's own time. */
static const uint64_t HIT_NS_MOST = 30000;

/* A loop that was not seen for this long has ended for now. */
static const uint64_t STALE_NS = 20000000;

struct candidate {
    struct instruction instruction;
    bool stores;
    bool is_closed; /* its address registers have been written since */
    enum inner_exit inner_exit;
    uint64_t lines[16]; /* that its displacements touch */
    size_t line_count;
    size_t weight;
};

static const struct operand *address_register(const struct instruction *instruction,
                                              enum place place)
{
    const struct operand *operand = instruction_operand(instruction, place);

    return operand && operand->file == FILE_GENERAL ? operand : NULL;
}

uint64_t inspect_address(const struct instruction *instruction, const uint64_t *registers)
{
    const struct operand *base = address_register(instruction, PLACE_ADDRESS);
    const struct operand *index = address_register(instruction, PLACE_INDEX);

    return (base ? registers[base->number] : 0) + (uint64_t)instruction->displacement +
           (index ? registers[index->number] * size_max(1, instruction->scale) : 0);
}

static unsigned address_key(const struct instruction *instruction)
{
    const struct operand *base = address_register(instruction, PLACE_ADDRESS);
    const struct operand *index = address_register(instruction, PLACE_INDEX);

    return (base ? base->number + 1U : 0) | (index ? index->number + 1U : 0) << 8;
}

/* A jump or call whose target is in a register, or in memory that a register points to. */
static bool is_indirect(const struct instruction *instruction)
{
    const struct operand *target = address_register(instruction, PLACE_OP1);
    const struct operand *base = address_register(instruction, PLACE_ADDRESS);

    return instruction->flow == FLOW_INDIRECT ||
           (instruction->flow == FLOW_CALL && ((target && target->read) || (base && !base->fixed) ||
                                               address_register(instruction, PLACE_INDEX)));
}

static bool is_branch(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || is_indirect(instruction);
}

static bool writes(const struct instruction *instruction, enum file file,
                   const struct operand *same)
{
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];

        if (operand->written && operand->file == file && (!same || operand->number == same->number))
            return true;
    }
    return false;
}

static size_t count_samples(const struct hot_loop *loop, uint64_t offset, uint64_t length)
{
    size_t count;
    const struct kept_sample *samples = hot_loop_samples(loop, &count);
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        found += samples[i].offset - offset < length;
    return found;
}

/* A sample shows the instruction after the one that the core was waiting for. */
static size_t weigh(const struct hot_loop *loop, const struct instruction *instruction)
{
    enum { REFILL_BYTES = 8 };
    uint64_t next = instruction->offset + instruction->length;

    if (is_indirect(instruction))
        return KEPT_SAMPLES_MAX;
    if (instruction->flow == FLOW_BRANCH)
        return count_samples(loop, next, REFILL_BYTES) +
               count_samples(loop, instruction->offset + (uint64_t)instruction->target,
                             REFILL_BYTES);
    return count_samples(loop, next, 1);
}

static void add_lines(struct candidate *candidate, const struct instruction *instruction)
{
    uint64_t line = (uint64_t)instruction->displacement / LINE_BYTES;
    size_t i = 0;

    while (i < candidate->line_count && candidate->lines[i] != line)
        i++;
    if (i == candidate->line_count && i < COUNT(candidate->lines))
        candidate->lines[candidate->line_count++] = line;
}

static size_t add_candidate(const struct hot_loop *loop, const struct instruction *instruction,
                            struct candidate *candidates, size_t count)
{
    struct candidate *same = candidates;

    while (same < candidates + count &&
           (is_branch(instruction) || is_branch(&same->instruction) || same->is_closed ||
            address_key(&same->instruction) != address_key(instruction)))
        same++;
    if (same == candidates + CANDIDATES_MAX)
        return count;
    if (same == candidates + count)
        candidates[count++] = (struct candidate){.instruction = *instruction};
    same->stores |= writes(instruction, FILE_MEMORY, NULL);
    same->weight += weigh(loop, instruction);
    add_lines(same, instruction);
    return count;
}

/* The same registers then lead to another array, as they do all the time in unoptimised code. */
static void close_candidates(const struct instruction *instruction, struct candidate *candidates,
                             size_t count)
{
    for (struct candidate *each = candidates; each < candidates + count; each++) {
        const struct operand *base = address_register(&each->instruction, PLACE_ADDRESS);
        const struct operand *index = address_register(&each->instruction, PLACE_INDEX);

        each->is_closed |= (base && writes(instruction, FILE_GENERAL, base)) ||
                           (index && writes(instruction, FILE_GENERAL, index));
    }
}

static bool is_own_block(const struct flow_graph *graph, const struct loop *loop, uint32_t block)
{
    return block != FLOW_NONE && graph->blocks[block].loop == (size_t)(loop - graph->loops);
}

static enum inner_exit find_inner_exit(const struct flow_graph *graph, const struct loop *loop,
                                       uint32_t block)
{
    const uint32_t *next = graph->blocks[block].next;

    if (is_own_block(graph, loop, block) || !graph->blocks[block].is_conditional)
        return EXIT_NONE;
    if (is_own_block(graph, loop, next[0]))
        return EXIT_IF_NOT_TAKEN;
    return is_own_block(graph, loop, next[1]) ? EXIT_IF_TAKEN : EXIT_NONE;
}

/* When such a branch is mispredicted, the samples fall in the outer loop. */
static size_t add_inner_exits(const struct hot_loop *loop, struct candidate *candidates,
                              size_t count)
{
    const struct flow_graph *graph = &loop->function->analysed.graph;
    struct instruction branch;

    for (uint32_t i = loop->loop->first; i < loop->loop->first + loop->loop->count; i++) {
        const struct basic_block *block = &graph->blocks[graph->order[i]];
        enum inner_exit inner_exit = find_inner_exit(graph, loop->loop, graph->order[i]);

        if (inner_exit == EXIT_NONE || count == CANDIDATES_MAX || !graph->decoder->is_taken ||
            !graph->decoder->decode(graph->bytes + block->last, graph->size - block->last, &branch))
            continue;
        branch.offset = block->last;

        size_t own = 0;
        while (own < count && candidates[own].instruction.offset != branch.offset)
            own++;
        if (own == count)
            count = add_candidate(loop, &branch, candidates, count);
        candidates[own].inner_exit = inner_exit;
    }
    return count;
}

/* The stack and global variables stay in L1. */
static bool is_worth_watching(const struct decoder *decoder, const struct instruction *instruction)
{
    if (is_branch(instruction))
        return decoder->is_taken || is_indirect(instruction);
    return instruction_operand(instruction, PLACE_MEMORY) && address_key(instruction) &&
           address_key(instruction) != decoder->stack_pointer + 1U && !instruction->is_thread_local;
}

static int by_weight(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;

    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1)
                                  : (int)a->instruction.offset - (int)b->instruction.offset;
}

static void add_watch(struct inspection *inspection, const struct candidate *candidate)
{
    const struct instruction *instruction = &candidate->instruction;
    const struct operand *base = address_register(instruction, PLACE_ADDRESS);
    struct watch *watch = &inspection->watches[inspection->count++];

    watch->instruction = *instruction;
    watch->is_branch = is_branch(instruction);
    watch->inner_exit = candidate->inner_exit;
    watch->stores = candidate->stores;
    watch->is_chased = base && !instruction->base_step && writes(instruction, FILE_GENERAL, base);
    watch->span = candidate->line_count * LINE_BYTES;
    watch->weight = candidate->weight;
}

/* An outer loop may have no way round of its own. Then its blocks that have samples will do. */
static void list_instructions(const struct hot_loop *loop, struct loop_path *path)
{
    const struct flow_graph *graph = &loop->function->analysed.graph;
    struct outline outline;

    if (loop_path_choose(graph, loop->loop, PATH_USUAL, loop->function->weights, path, NULL))
        return;
    path->count = 0;
    for (uint32_t i = loop->loop->first; i < loop->loop->first + loop->loop->count; i++) {
        const struct basic_block *block = &graph->blocks[graph->order[i]];

        if (!is_own_block(graph, loop->loop, graph->order[i]) ||
            !loop->function->weights[graph->order[i]])
            continue;
        for (uint32_t at = block->start;
             at < block->end && path->count < COUNT(path->offsets) &&
             graph->decoder->skim(graph->bytes + at, graph->size - at, &outline);
             at += outline.length)
            path->offsets[path->count++] = at;
    }
}

bool inspect_plan(struct hot_loop *loop)
{
    const struct flow_graph *graph = &loop->function->analysed.graph;
    struct candidate candidates[CANDIDATES_MAX];
    struct instruction instruction;
    struct loop_path path;
    size_t taken[2] = {0};
    size_t count = 0;

    if (loop->inspection || !(loop->inspection = calloc(1, sizeof *loop->inspection)))
        return loop->inspection;
    list_instructions(loop, &path);
    for (const uint32_t *at = path.offsets; at < path.offsets + path.count; at++) {
        if (!graph->decoder->decode(graph->bytes + *at, graph->size - *at, &instruction))
            continue;
        instruction.offset = *at;
        if (instruction_operand(&instruction, PLACE_INDEX) &&
            !address_register(&instruction, PLACE_INDEX))
            loop->inspection->has_hidden_access = true;
        else if (is_worth_watching(graph->decoder, &instruction))
            count = add_candidate(loop, &instruction, candidates, count);
        close_candidates(&instruction, candidates, count);
    }
    count = add_inner_exits(loop, candidates, count);
    qsort(candidates, count, sizeof *candidates, by_weight);
    for (size_t i = 0; i < count; i++)
        if (taken[is_branch(&candidates[i].instruction)]++ < WATCHES_OF_A_KIND)
            add_watch(loop->inspection, &candidates[i]);
        else if (candidates[i].instruction.flow == FLOW_BRANCH)
            loop->inspection->unwatched_weight += candidates[i].weight;
    return true;
}

static uint64_t observe(const struct flow_graph *graph, const struct instruction *instruction,
                        const struct perf_state *state)
{
    const struct operand *target = instruction_operand(instruction, PLACE_OP1);

    if (instruction->flow == FLOW_BRANCH)
        return graph->decoder->is_taken(graph->bytes + instruction->offset, instruction,
                                        state->flags);
    return is_indirect(instruction) && target && target->file == FILE_GENERAL
               ? state->registers[target->number]
               : inspect_address(instruction, state->registers);
}

static void take_hit(void *context, const struct perf_record *record)
{
    struct inspector *inspector = context;
    struct watch *watch = inspector->watch;

    if (record->kind != PERF_SAMPLE || watch->count == WATCHED_VALUES_MAX)
        return;
    watch->values[watch->count++] =
        observe(&inspector->loop->function->analysed.graph, &watch->instruction, &record->sample);
    if (watch->count > 1 && record->time_ns - inspector->last_hit_ns < inspector->hit_ns)
        inspector->hit_ns = record->time_ns - inspector->last_hit_ns;
    inspector->last_hit_ns = record->time_ns;
    inspector->hits++;
}

void inspect_stop(struct inspector *inspector)
{
    struct watch *watch = inspector->watch;

    if (!inspector->breakpoint)
        return;
    perf_drain(inspector->breakpoint, take_hit, inspector, NULL);
    perf_close(inspector->breakpoint);
    inspector->breakpoint = NULL;
    watch->is_done = watch->count != FIRST_HITS || !watch->is_branch ||
                     evidence_miss_rate(watch->values, watch->count) < PUZZLING_MISS_RATE;
}

/* Each gets a first look before any gets a long one. */
static struct watch *next_watch(struct inspection *inspection)
{
    struct watch *next = NULL;

    for (struct watch *watch = inspection->watches; watch < inspection->watches + inspection->count;
         watch++)
        if (!watch->is_done && (!next || (next->count > 0 && watch->count == 0)))
            next = watch;
    return next;
}

/* Loops share the budget as they share the time. */
static double claim(const struct hot_loop *loop)
{
    const struct watch *next = next_watch(loop->inspection);
    size_t hits = next && next->count > 0 ? WATCHED_VALUES_MAX : FIRST_HITS;

    for (size_t i = 0; i < loop->inspection->count; i++)
        hits += loop->inspection->watches[i].count;
    return next ? (double)loop->sample_count / (double)hits : 0;
}

static struct hot_loop *choose_loop(struct hot_loops *hot, uint64_t now_ns)
{
    struct hot_loop *best = NULL;

    for (struct hot_loop *loop = hot->loops; loop; loop = loop->next)
        if (loop->sample_count >= SAMPLES_FEWEST &&
            (double)loop->sample_count >= SHARE_LEAST * (double)hot->sample_count &&
            now_ns - loop->time_ns < STALE_NS && inspect_plan(loop) &&
            claim(loop) > (best ? claim(best) : 0))
            best = loop;
    return best;
}

void inspect_step(struct inspector *inspector, struct hot_loops *hot, uint64_t period_ns)
{
    uint64_t now_ns = (uint64_t)(clock_monotonic() * 1e9);

    if (inspector->breakpoint) {
        perf_drain(inspector->breakpoint, take_hit, inspector, NULL);
        if (inspector->watch->count < inspector->wanted &&
            now_ns - inspector->since_ns < 2 * STALE_NS)
            return;
        inspect_stop(inspector);
    }
    if (inspector->hits == 0)
        inspector->hit_ns = HIT_NS_MOST;
    if ((double)(inspector->hits * inspector->hit_ns) >
            BUDGET_SHARE * (double)(hot->sample_count * period_ns) ||
        !(inspector->loop = choose_loop(hot, now_ns)))
        return;

    /* A pattern shows only in hits that follow each other, so a longer watch starts again. */
    struct watch *watch = inspector->watch = next_watch(inspector->loop->inspection);
    assert(watch);
    inspector->wanted = watch->count ? WATCHED_VALUES_MAX : FIRST_HITS;
    inspector->since_ns = now_ns;
    inspector->breakpoint = perf_open_breakpoint(
        inspector->loop->tid, inspector->loop->function_address + watch->instruction.offset,
        (unsigned)inspector->wanted);
    watch->is_done = !inspector->breakpoint;
    watch->count = inspector->breakpoint ? 0 : watch->count;
}
