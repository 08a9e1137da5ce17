#include "client/probectl/explain/facts.h"

#include <math.h>

#include "client/probectl/explain/inspect.h"
#include "client/probectl/explain/pace.h"

enum { VALUES_FEWEST = 8 };

static uint32_t address_registers(const struct instruction *instruction)
{
    const struct operand *base = instruction_operand(instruction, PLACE_ADDRESS);
    const struct operand *index = instruction_operand(instruction, PLACE_INDEX);

    return (base ? 1U << base->number : 0) | (index ? 1U << index->number : 0);
}

static uint32_t written_registers(const struct instruction *instruction)
{
    uint32_t written = 0;

    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].written && instruction->operands[i].file == FILE_GENERAL)
            written |= 1U << instruction->operands[i].number;
    return written;
}

/* Unless its registers only take steps, they hold the address just around the instruction. */
static size_t sample_addresses(const struct hot_loop *loop, const struct watch *watch,
                               bool is_chained, uint64_t addresses[KEPT_SAMPLES_MAX])
{
    const struct instruction *instruction = &watch->instruction;
    uint32_t registers = address_registers(instruction);
    bool is_steady = !(registers & pace_unsteady_registers(loop));
    const struct flow_graph *graph = &loop->function->analysed.graph;
    uint32_t next = instruction->offset + instruction->length;
    /* Another way may lead to the next block, with other values. */
    bool holds_after = (is_chained && watch->is_chased) ||
                       (!(registers & written_registers(instruction)) &&
                        loops_block_at(graph, next) == loops_block_at(graph, instruction->offset));
    size_t found = 0;
    size_t count;
    const struct kept_sample *samples = hot_loop_samples(loop, &count);

    for (const struct kept_sample *sample = samples; sample < samples + count; sample++)
        if (sample->tid == loop->tid && (is_steady || sample->offset == instruction->offset ||
                                         (holds_after && sample->offset == next)))
            addresses[found++] = inspect_address(instruction, sample->registers);
    return found;
}

static const struct step *find_step(const struct loop_path *path,
                                    const struct prediction *prediction, uint32_t offset)
{
    const struct analysis *analysis = prediction ? &prediction->analysis : NULL;

    for (size_t i = 0; analysis && i < analysis->step_count; i++)
        if (path->offsets[analysis->steps[i].instruction - analysis->block.instructions] == offset)
            return &analysis->steps[i];
    return NULL;
}

/* For where there are no breakpoints. */
static struct walk walk_by_code(const struct step *step)
{
    const struct access *access = !step         ? NULL
                                  : step->loads ? &step->traced->load
                                                : &step->traced->store;

    if (!access || !access->regular)
        return (struct walk){.new_lines = 1};
    return (struct walk){fmin(1, fabs((double)access->stride) / LINE_BYTES), access->stride};
}

static bool is_on_chain(const struct prediction *prediction, const struct watch *watch)
{
    for (size_t i = 0; prediction && i < prediction->analysis.step_count; i++) {
        const struct step *step = &prediction->analysis.steps[i];

        if (step->loads && step->critical && !step->traced->load.regular &&
            address_registers(step->instruction) == address_registers(&watch->instruction))
            return true;
    }
    return false;
}

static void add_access(const struct hot_loop *loop, const struct watch *watch,
                       const struct step *step, bool is_chained, struct loop_facts *facts)
{
    uint64_t addresses[KEPT_SAMPLES_MAX];
    size_t count = sample_addresses(loop, watch, is_chained, addresses);
    struct extent sampled = evidence_extent(addresses, count < VALUES_FEWEST ? 0 : count);
    struct extent watched = evidence_extent(watch->values, watch->count);
    bool is_watched = watch->count >= VALUES_FEWEST;

    if (!is_watched && count < VALUES_FEWEST) {
        facts->has_unseen_accesses |=
            watch->weight > 0 || loop->sample_count < KEPT_SAMPLES_MAX / 8;
        return;
    }

    struct access_facts *access = &facts->accesses[facts->access_count++];
    *access = (struct access_facts){
        .extent = sampled.bytes > watched.bytes ? sampled : watched,
        .walk = is_watched ? evidence_walk(watch->values, watch->count, watch->span)
                           : walk_by_code(step),
        .stores = watch->stores,
        .is_chained = is_chained};
    access->extent.bytes *= evidence_column_share(addresses, count < VALUES_FEWEST ? 0 : count,
                                                  access->walk.stride, watch->span);
}

/* For each iteration of the loop, in which an inner loop's branch runs many times. */
static double count_misses(const struct watch *watch)
{
    double rate = evidence_miss_rate(watch->values, watch->count);
    size_t exits = 0;

    if (watch->inner_exit == EXIT_NONE)
        return rate;
    for (size_t i = 0; i < watch->count; i++)
        exits += watch->values[i] == (watch->inner_exit == EXIT_IF_TAKEN);
    return exits > 0 ? fmin(1, rate * (double)watch->count / (double)exits) : 0;
}

/* Samples gather behind a branch that misses, so the others miss in step with their weight. */
static double count_mispredictions(const struct inspection *inspection)
{
    double conditional = 0;
    double indirect = 0;
    size_t weight = 0;

    for (const struct watch *watch = inspection->watches;
         watch < inspection->watches + inspection->count; watch++) {
        bool is_conditional = watch->instruction.flow == FLOW_BRANCH;

        if (!watch->is_branch || watch->count < VALUES_FEWEST)
            continue;
        *(is_conditional ? &conditional : &indirect) += count_misses(watch);
        weight += is_conditional ? watch->weight : 0;
    }
    return indirect + conditional * (1 + (double)inspection->unwatched_weight /
                                             (double)size_max(weight, VALUES_FEWEST));
}

static bool has_call(const struct block *block)
{
    for (size_t i = 0; i < block->count; i++)
        if (block->instructions[i].flow == FLOW_CALL)
            return true;
    return false;
}

bool facts_gather(struct hot_loop *loop, const struct loop_path *path,
                  const struct prediction *prediction, uint64_t period_ns, struct loop_facts *facts,
                  probed_error *error)
{
    bool branches = loop_count_branches(&loop->function->analysed.graph, loop->loop) > 0;
    size_t watched_branches = 0;

    if (!inspect_plan(loop))
        return FAIL_MEMORY(error);
    *facts = (struct loop_facts){.mispredictions = count_mispredictions(loop->inspection),
                                 .has_unseen_accesses = loop->inspection->has_hidden_access};
    if (prediction) {
        facts->cycles = prediction->cycles;
        facts->error = prediction->error;
        facts->limit = prediction->limit;
        facts->is_incomplete =
            predict_next_unknown(prediction, &(size_t){0}) || has_call(&prediction->analysis.block);
    }
    /* An outer loop's pace includes its inner loops, and its prediction does not. */
    if (prediction && loop->loop->is_innermost)
        facts->iteration_ns = pace_iteration_ns(loop, &prediction->analysis.block, period_ns);
    for (const struct watch *watch = loop->inspection->watches;
         watch < loop->inspection->watches + loop->inspection->count; watch++) {
        if (!watch->is_branch) {
            add_access(loop, watch, find_step(path, prediction, watch->instruction.offset),
                       is_on_chain(prediction, watch), facts);
        } else if (watch->count >= VALUES_FEWEST) {
            watched_branches++;
        } else {
            facts->has_unseen_branches |= branches && !watch->is_done;
        }
    }
    facts->has_unseen_branches |= branches && watched_branches == 0;
    return true;
}
