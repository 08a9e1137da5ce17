#include "client/probectl/explain/pace.h"

#include <math.h>
#include <stdlib.h>

enum { PAIRS_FEWEST = 6 };

/* Between the quartiles. A counter that starts again between samples gives any figure. */
static const double SPREAD_MOST = 1.5;

struct writes {
    uint32_t all, unsteady;
};

/* The register that it adds a constant to, or NULL. */
static const struct operand *find_step(const struct instruction *instruction, int64_t *step)
{
    const struct operand *result = NULL;
    const struct operand *source = NULL;

    *step = instruction->base_step ? instruction->base_step : instruction->immediate;
    if (instruction->base_step)
        return instruction_operand(instruction, PLACE_ADDRESS);
    for (const struct operand *operand = instruction->operands;
         operand < instruction->operands + instruction->operand_count; operand++) {
        if (operand->file != FILE_GENERAL)
            continue;
        if (operand->read && source)
            return NULL;
        result = operand->written ? operand : result;
        source = operand->read ? operand : source;
    }
    return instruction->factor == 1 && *step && !instruction->memory_bytes && result && source &&
                   result->number == source->number
               ? result
               : NULL;
}

static void add_writes(struct writes *writes, const struct instruction *instruction)
{
    const struct operand *stepped = find_step(instruction, &(int64_t){0});
    uint32_t written = instruction->flow == FLOW_CALL ? UINT32_MAX : 0;

    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].written && instruction->operands[i].file == FILE_GENERAL)
            written |= 1U << instruction->operands[i].number;
    writes->all |= written;
    writes->unsteady |= written & ~(stepped ? 1U << stepped->number : 0);
}

static struct writes find_writes(const struct hot_loop *loop)
{
    const struct flow_graph *graph = &loop->function->analysed.graph;
    struct writes writes = {0};
    struct instruction instruction;

    for (uint32_t i = loop->loop->first; i < loop->loop->first + loop->loop->count; i++) {
        const struct basic_block *block = &graph->blocks[graph->order[i]];

        for (uint32_t at = block->start; at < block->end; at += instruction.length) {
            if (!graph->decoder->decode(graph->bytes + at, graph->size - at, &instruction))
                return (struct writes){UINT32_MAX, UINT32_MAX};
            add_writes(&writes, &instruction);
        }
    }
    return writes;
}

uint32_t pace_unsteady_registers(const struct hot_loop *loop)
{
    return find_writes(loop).unsteady;
}

/* What an outer loop keeps in registers has not moved. */
static bool is_same_call(const struct kept_sample *before, const struct kept_sample *after,
                         uint32_t written, uint64_t period_ns)
{
    for (unsigned i = 0; i < PERF_REGISTERS; i++)
        if (!(written >> i & 1) && before->registers[i] != after->registers[i])
            return false;
    return before->tid == after->tid && after->time_ns - before->time_ns < 3 * period_ns / 2;
}

static int ascending(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;

    return (a > b) - (a < b);
}

/* A counter that a branch skips moves less, so the one that has moved most counts. */
static double count_iterations(const struct kept_sample *before, const struct kept_sample *after,
                               const int64_t *steps)
{
    double most = 0;

    for (unsigned i = 0; i < PERF_REGISTERS; i++)
        if (steps[i])
            most = fmax(most,
                        (int32_t)(after->registers[i] - before->registers[i]) / (double)steps[i]);
    return most;
}

double pace_iteration_ns(const struct hot_loop *loop, const struct block *path, uint64_t period_ns)
{
    struct writes writes = find_writes(loop);
    int64_t steps[PERF_REGISTERS] = {0};
    double times[KEPT_SAMPLES_MAX];
    size_t pairs = 0;
    size_t count;
    const struct kept_sample *samples = hot_loop_samples(loop, &count);

    for (size_t i = 0; i < path->count; i++) {
        int64_t step;
        const struct operand *counter = find_step(&path->instructions[i], &step);

        if (counter && !(writes.unsteady >> counter->number & 1))
            steps[counter->number] += step;
    }
    for (const struct kept_sample *after = samples; after < samples + count; after++) {
        const struct kept_sample *before = after;

        while (before > samples && before > after - KEPT_RUN && (--before)->tid != after->tid)
            continue;
        if (before < after && is_same_call(before, after, writes.all, period_ns))
            times[pairs++] =
                (double)(after->time_ns - before->time_ns) / count_iterations(before, after, steps);
    }
    qsort(times, pairs, sizeof *times, ascending);
    return pairs >= PAIRS_FEWEST && 8 * pairs >= count && isfinite(times[pairs * 3 / 4]) &&
                   times[pairs * 3 / 4] <= SPREAD_MOST * times[pairs / 4]
               ? times[pairs / 2]
               : 0;
}
