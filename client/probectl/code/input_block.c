#include "client/probectl/code/input_block.h"

#include "client/probectl/code/disassembly.h"
#include "lib/base/text.h"

void input_append_code(struct input_block *block, const uint8_t *bytes, size_t size)
{
    struct path_code *code = block->paths;

    if (size > BLOCK_BYTES_MAX - code->size)
        error_set(&block->failure, PROBED_ERROR_LIMIT, "a block has at most %d bytes",
                  BLOCK_BYTES_MAX);
    else if (size > 0)
        memcpy(code->bytes + code->size, bytes, size);
    code->size += block->failure.code ? 0 : size;
}

void input_take_all(const struct program *program, struct input_block *block)
{
    for (size_t i = 0; i < program->section_count; i++)
        input_append_code(block, program->sections[i].bytes, program->sections[i].size);
}

void input_take_loop(const struct input *input, const struct loop *loop, struct input_block *block)
{
    const struct flow_graph *graph = &input->walk.analysed.graph;
    struct loop_path path;

    block->is_found = true;
    block->branch_count = loop_count_branches(graph, loop);
    block->path_count = 0;
    loop_locate(&input->program, &input->walk.analysed, loop, &block->location);
    if (input->is_reassembled) {
        const struct section *section = input->walk.analysed.function.section;
        struct location *at = &block->location;

        at->address = disassembly_address(&input->program, section, at->address);
        at->function_address = disassembly_address(&input->program, section, at->function_address);
    }
    for (enum path_kind kind = 0; kind < (block->branch_count ? PATH_KIND_COUNT : 1); kind++) {
        struct path_code *code = &block->paths[block->path_count];
        bool is_new = loop_path_choose(graph, loop, kind, NULL, &path, &block->failure);

        if (is_new)
            regions_drop_markers(graph, &path);
        is_new = is_new && loop_path_write(graph, &path, code->bytes, &code->size, &block->failure);
        for (const struct path_code *other = block->paths; is_new && other < code; other++)
            is_new =
                other->size != code->size || memcmp(other->bytes, code->bytes, code->size) != 0;
        block->path_count += is_new;
    }
}

struct source_text input_source(const struct input *input, size_t first, size_t end)
{
    return (struct source_text){&input->statements, first, end, text_equal(input->arch, "x86_64")};
}
