#include "client/probectl/explain/hot_loops.h"

#include <search.h>
#include <stdlib.h>

static int by_place(const void *first, const void *second)
{
    const struct function *a = &((const struct hot_function *)first)->analysed.function;
    const struct function *b = &((const struct hot_function *)second)->analysed.function;
    uintptr_t x = (uintptr_t)(a->section->bytes + a->start);
    uintptr_t y = (uintptr_t)(b->section->bytes + b->start);

    return (x > y) - (x < y);
}

static struct hot_function *find_function(struct hot_loops *hot, const struct code_address *at)
{
    const struct program *program = &at->binary->program;
    struct hot_function key = {.analysed.function =
                                   program_function_at(program, at->section, at->offset)};
    struct hot_function **found = tfind(&key, &hot->function_tree, by_place);
    struct hot_function *function = found ? *found : malloc(sizeof *function);

    if (found || !function)
        return function;
    *function = (struct hot_function){.binary = at->binary, .next = hot->functions};
    hot->functions = function;

    struct flow_graph *graph = &function->analysed.graph;
    if (!function_analyse(&function->analysed, program, at->section, at->offset, NULL))
        loops_free(graph);
    function->analysed.function = key.analysed.function;
    function->weights = calloc(graph->block_count + 1, sizeof *function->weights);
    function->loops = calloc(graph->loop_count + 1, sizeof(struct hot_loop *));
    return function->weights && function->loops && tsearch(function, &hot->function_tree, by_place)
               ? function
               : NULL;
}

static void keep(struct hot_loop *loop, const struct kept_sample *sample)
{
    const size_t run_bytes = KEPT_RUN * sizeof *sample;

    if (loop->sample_count / KEPT_RUN % ((size_t)1 << loop->thinning) == 0)
        write_raw(&loop->kept, sample, sizeof *sample);
    if (loop->kept.size < KEPT_SAMPLES_MAX * sizeof *sample)
        return;
    loop->kept.size /= 2;
    for (size_t at = run_bytes; at < loop->kept.size; at += run_bytes)
        memcpy(loop->kept.data + at, loop->kept.data + 2 * at, run_bytes);
    loop->thinning++;
}

static bool count_sample(struct hot_loops *hot, const struct perf_record *record,
                         const struct code_address *at)
{
    struct hot_function *function = find_function(hot, at);

    if (!function)
        return false;

    const struct flow_graph *graph = &function->analysed.graph;
    struct kept_sample sample = {.tid = record->tid,
                                 .offset =
                                     (uint32_t)(at->offset - function->analysed.function.start),
                                 .time_ns = record->time_ns};
    uint32_t block = graph->loop_count > 0 ? loops_block_at(graph, sample.offset) : FLOW_NONE;
    if (block == FLOW_NONE || graph->blocks[block].loop == FLOW_NONE) {
        function->straight_count++;
        return true;
    }

    uint32_t index = graph->blocks[block].loop;
    struct hot_loop *loop = function->loops[index];
    if (!loop) {
        if (!(loop = malloc(sizeof *loop)))
            return false;
        *loop = (struct hot_loop){
            .function = function, .loop = &graph->loops[index], .next = hot->loops};
        hot->loops = function->loops[index] = loop;
    }
    memcpy(sample.registers, record->sample.registers, sizeof sample.registers);
    keep(loop, &sample);
    function->weights[block]++;
    loop->sample_count++;
    loop->tid = record->tid;
    loop->time_ns = record->time_ns;
    loop->function_address = record->sample.ip - sample.offset;
    return !loop->kept.failed;
}

void hot_loops_take(void *context, const struct perf_record *record)
{
    struct hot_loops *hot = context;
    struct code_address at;

    if (record->kind != PERF_SAMPLE) {
        hot->out_of_memory |= !mappings_update(&hot->mappings, record);
        return;
    }
    hot->sample_count++;
    if (!hot->out_of_memory && mappings_find(&hot->mappings, record->pid, record->sample.ip, &at))
        hot->out_of_memory = !count_sample(hot, record, &at);
}

void hot_loops_free(struct hot_loops *hot)
{
    for (struct hot_loop *loop; (loop = hot->loops); free(loop)) {
        hot->loops = loop->next;
        writer_free(&loop->kept);
        free(loop->inspection);
    }
    for (struct hot_function *function; (function = hot->functions); free(function)) {
        hot->functions = function->next;
        tdelete(function, &hot->function_tree, by_place);
        loops_free(&function->analysed.graph);
        free(function->weights);
        free(function->loops);
    }
    mappings_free(&hot->mappings);
}
