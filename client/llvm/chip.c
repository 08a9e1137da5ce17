#include "client/llvm/chip.h"

#include <math.h>
#include <stdlib.h>

#include "client/libprobed-code/handle.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/isa/loop_path.h"
#include "lib/predict/predict.h"

/* A core runs on past this many instructions that wait, into the code after a loop. */
static const double WAITING_INSTRUCTIONS = 64;

/* Half of a block's ends are taken branches, and each of those costs a cycle or more. */
static const double BRANCH_CYCLES = 0.5;

/* A loop that crosses a cache line takes this long at least, and its place is not known yet. */
static const double CROSSING_CYCLES = 2, CROSSING_SHARE = 0.75;

/* Virtual machines give one name to many chips, so a pinned profile's model has to match too. */
static bool is_this_cpu(const probed_options *options, const struct form_table_info *info)
{
    probed_profile *profile = options_complete(options).path ? probed_open(options, NULL) : NULL;
    const char *id = probed_describe(profile, "machine.cpu_id");
    struct cpu_identity own = {0};

    os_cpu_identity("/sys", &own);

    bool is_same = text_equal(info->arch, PROBED_ARCH) && text_equal(info->cpu_name, own.name) &&
                   (!id || !*id || text_equal(id, own.id));
    probed_close(profile);
    return is_same;
}

probed_table *chip_open(const probed_options *options, probed_error *error)
{
    probed_table *table = probed_table_open(options, error);
    const struct form_table_info *info = table ? form_table_info(table->file.table) : NULL;

    if (table && predict_decoder(table->file.table, error) &&
        (is_this_cpu(options, info) || FAIL(error, PROBED_ERROR_UNAVAILABLE,
                                            "the table is for another CPU (%s)", info->cpu_name)))
        return table;
    probed_table_close(table);
    return NULL;
}

static double throughput_cycles(const struct prediction *prediction)
{
    return fmax(prediction->bounds[BOUND_RESOURCE], prediction->bounds[BOUND_ISSUE]);
}

static bool is_complete(const struct prediction *prediction)
{
    for (size_t i = 0; i < prediction->analysis.block.count; i++)
        if (prediction->analysis.block.instructions[i].flow == FLOW_CALL)
            return false;
    return !predict_next_unknown(prediction, &(size_t){0});
}

/* Code outside loops runs once, so its chains overlap with other work. */
static void price_straight(const struct form_table *table, const struct flow_graph *graph,
                           struct block_price *block)
{
    const uint8_t *bytes = graph->bytes + block->start;
    struct prediction prediction;
    struct outline outline;
    size_t size = 0;

    while (size < block->size && graph->decoder->skim(bytes + size, block->size - size, &outline) &&
           (outline.flow == FLOW_NEXT || outline.flow == FLOW_CALL))
        size += outline.length;
    block->cycles = size < block->size ? BRANCH_CYCLES : 0;
    if (size == 0 || (block->is_unknown = !predict(table, bytes, size, &prediction, NULL)))
        return;
    block->cycles += throughput_cycles(&prediction);
    predict_free(&prediction);
}

static double place_anywhere(double cycles)
{
    return cycles + CROSSING_SHARE * fmax(0, CROSSING_CYCLES - cycles);
}

/* The cost of its longest way round is shared among its blocks. */
static void price_loop(const struct form_table *table, const struct flow_graph *graph,
                       const struct loop *loop, unsigned misalignment, struct block_price *blocks,
                       size_t count)
{
    static _Thread_local uint8_t bytes[BLOCK_BYTES_MAX];
    const struct basic_block *header = loop_header(graph, loop);
    struct prediction prediction;
    struct loop_path path;
    size_t size;
    bool ok = loop_path_choose(graph, loop, PATH_LONGEST, NULL, &path, NULL) &&
              loop_path_write(graph, &path, bytes, &size, NULL) &&
              predict(table, bytes, size, &prediction, NULL);
    double chain = !ok || prediction.bound != BOUND_DEPENDENCY
                       ? 0
                       : fmax(0, prediction.cycles - fmax(throughput_cycles(&prediction),
                                                          prediction.bounds[BOUND_FRONT_END]));

    double cycles = ok ? place_anywhere(prediction.cycles) : 0;
    double split =
        ok ? fmax(0, place_anywhere(predict_misaligned(&prediction, misalignment)) - cycles) : 0;

    for (struct block_price *block = blocks; block < blocks + count; block++) {
        if (block->size == 0 || !loop_contains(graph, loop, loops_block_at(graph, block->start)) ||
            (block->is_unknown = !ok || !is_complete(&prediction)))
            continue;
        block->cycles = (cycles - chain) * fmin(1, (double)block->size / (double)size);
        if (header->start - block->start >= block->size)
            continue;
        block->split_cycles = split;
        block->chain_cycles = chain;
        block->hidden_iterations = WAITING_INSTRUCTIONS / (double)path.count;
        block->relative_error = prediction.error / prediction.cycles;
    }
    if (ok)
        predict_free(&prediction);
}

bool chip_price(const probed_table *table, const uint8_t *bytes, size_t size, unsigned misalignment,
                struct block_price *blocks, size_t count)
{
    const struct form_table *forms = table->file.table;
    struct flow_graph graph;
    bool ok = loops_find(&graph, predict_decoder(forms, NULL), bytes, size, true, NULL);

    for (size_t i = 0; ok && i < graph.loop_count; i++)
        price_loop(forms, &graph, &graph.loops[i], misalignment, blocks, count);
    for (size_t i = 0; ok && i < count; i++)
        if (blocks[i].size > 0 && blocks[i].cycles == 0 && !blocks[i].is_unknown)
            price_straight(forms, &graph, &blocks[i]);
    loops_free(&graph);
    return ok;
}

double chip_forwarding_failure_cycles(const probed_table *table)
{
    return model_parameter(&form_table_info(table->file.table)->model, PARAMETER_FORWARD_FAILURE);
}
