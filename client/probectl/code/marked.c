#include "client/probectl/code/marked.h"

#include "client/probectl/code/assembler.h"
#include "client/probectl/code/input_block.h"
#include "lib/base/text.h"

static void name_region(const struct region *region, struct input_block *block)
{
    block->is_named = *region->name;
    if (block->is_named)
        text_clean(block->name, sizeof block->name, region->name, strlen(region->name));
    else if (region->line)
        text_format(block->name, sizeof block->name, "region at line %u", region->line);
}

bool marked_next_alone(struct input *input, struct input_block *block)
{
    struct program program = {0};

    if (input->regions.next == input->regions.count)
        return false;

    const struct region *region = &input->regions.each[input->regions.next++];
    name_region(region, block);
    if (assembler_run(input->arch, input_source(input, region->first + 1, region->end), &program,
                      &block->failure))
        input_take_all(&program, block);
    program_free(&program);
    return true;
}

static bool lies_within(const struct flow_graph *graph, const struct loop *loop, size_t start,
                        size_t stop)
{
    for (uint32_t i = loop->first; i < loop->first + loop->count; i++)
        if (graph->blocks[graph->order[i]].start < start ||
            graph->blocks[graph->order[i]].end > stop)
            return false;
    return true;
}

/* The next innermost loop that a region is a part of or, in a compiler's output, holds. */
static const struct loop *next_marked_loop(struct input *input, const struct region *region,
                                           bool *is_part)
{
    struct analysed_function *analysed = &input->walk.analysed;
    const struct flow_graph *graph = &analysed->graph;
    uint32_t *next = &input->regions.next_block;

    if (region->start.offset >= input->program.sections[region->start.section].size ||
        !function_analyse(analysed, &input->program, region->start.section, region->start.offset,
                          NULL))
        return NULL;

    size_t start = region->start.offset - analysed->function.start;
    size_t stop = region->stop.offset - analysed->function.start;
    *next = (uint32_t)size_max(*next, loops_block_at(graph, start));
    while (*next < graph->real_count && graph->blocks[*next].start < size_max(stop, start + 1)) {
        uint32_t index = graph->blocks[(*next)++].loop;

        if (index == FLOW_NONE || !graph->loops[index].is_innermost)
            continue;
        while (*next < graph->real_count && graph->blocks[*next].loop == index)
            ++*next;
        *is_part = !lies_within(graph, &graph->loops[index], start, stop);
        if (*is_part || input->program.has_functions)
            return &graph->loops[index];
    }
    return NULL;
}

/* A compiler that unrolls a loop copies its markers too. */
static bool is_repeated(struct regions *regions, const struct region *region, uint64_t address)
{
    bool is_same = regions->last && regions->last_address == address &&
                   regions->last->start.section == region->start.section &&
                   text_equal(regions->last->name, region->name);

    regions->last = region;
    regions->last_address = address;
    return is_same;
}

bool marked_drop_copies(struct input *input, probed_error *error)
{
    struct regions *regions = &input->regions;

    for (size_t i = 0; input->program.has_functions && i < regions->count; i++) {
        regions->each[i].is_in_loop = next_marked_loop(input, &regions->each[i], &(bool){0});
        regions->next_block = 0;
    }
    return regions_drop_copies(regions, error);
}

bool marked_next(struct input *input, struct input_block *block)
{
    struct regions *regions = &input->regions;
    bool is_part = false;

    while (regions->next < regions->count) {
        const struct region *region = &regions->each[regions->next];
        const struct loop *loop = next_marked_loop(input, region, &is_part);
        bool had_loop = regions->has_loop;

        regions->has_loop = loop;
        regions->next += !loop;
        regions->next_block = loop ? regions->next_block : 0;
        if (loop ? is_repeated(regions, region,
                               input->walk.analysed.function.start +
                                   loop_header(&input->walk.analysed.graph, loop)->start)
                 : had_loop)
            continue;
        name_region(region, block);
        if (loop)
            input_take_loop(input, loop, block);
        else
            input_append_code(
                block, input->program.sections[region->start.section].bytes + region->start.offset,
                region->stop.offset - region->start.offset);
        if (loop && is_part)
            fprintf(stderr,
                    "probectl: note: %s%sthe markers hold only a part of a loop, so the answer is "
                    "for all of it\n",
                    block->name, *block->name ? ": " : "");
        return true;
    }
    return false;
}
