#include "client/probectl/program/find.h"

#include <fnmatch.h>
#include <stdlib.h>

bool function_analyse(struct analysed_function *analysed, const struct program *program,
                      size_t section, size_t offset, probed_error *error)
{
    struct function function = program_function_at(program, section, offset);
    const struct decoder *decoder = block_decoder(program->arch, error);

    if (function.section == analysed->function.section &&
        function.start == analysed->function.start)
        return true;
    loops_free(&analysed->graph);
    analysed->function = (struct function){0};
    if (!decoder || !loops_find(&analysed->graph, decoder, function.section->bytes + function.start,
                                function.end - function.start, function.symbol, error))
        return false;
    analysed->function = function;
    return true;
}

/* The branch that closes a loop is on the line of its `for` or `while`. */
void loop_locate(const struct program *program, const struct analysed_function *analysed,
                 const struct loop *loop, struct location *location)
{
    const struct function *function = &analysed->function;
    const struct flow_graph *graph = &analysed->graph;
    uint32_t header = graph->order[loop->first];
    uint32_t lowest = UINT32_MAX;
    uint32_t closing = graph->blocks[header].last;
    unsigned best = 0;

    for (uint32_t i = loop->first; i < loop->first + loop->count; i++) {
        const struct basic_block *block = &graph->blocks[graph->order[i]];
        bool leaves = block->is_conditional && !(loop_contains(graph, loop, block->next[0]) &&
                                                 loop_contains(graph, loop, block->next[1]));
        unsigned score = 2U * leaves + (block->next[0] == header || block->next[1] == header);

        if (block->end == block->start)
            continue;
        lowest = (uint32_t)size_min(lowest, block->start);
        closing = score > best ? block->last : closing;
        best = (unsigned)size_max(best, score);
    }
    location->symbol = program_name_at(program, function, function->start + lowest);
    location->function_address = function->section->address + function->start;
    location->address = location->function_address + lowest;
    if (!elf_find_source(program, function->section, function->start + closing, location->source))
        elf_find_source(program, function->section, function->start + lowest, location->source);
}

/* Leaves out its result and its parameters, and perhaps its templates' arguments. For free(). */
static char *shorten_name(const char *name, bool keeps_arguments)
{
    char *bare = malloc(strlen(name) + 1);
    size_t length = 0;
    int depth = 0;

    for (const char *at = name; bare && *at && (*at != '(' || depth > 0 || length == 0); at++) {
        depth += *at == '<' || *at == '(';
        if (*at == ' ' && depth == 0)
            length = 0;
        else if (depth == 0 || keeps_arguments)
            bare[length++] = *at;
        depth -= depth > 0 && (*at == '>' || *at == ')');
    }
    if (bare)
        bare[length] = '\0';
    return bare;
}

bool symbol_matches(const struct symbol *symbol, const char *glob)
{
    const char *name = symbol_name(symbol);
    bool matches = *name && (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0 ||
                             fnmatch(glob, symbol->name, 0) == 0);

    for (int keeps_arguments = 0; *name && !matches && keeps_arguments < 2; keeps_arguments++) {
        char *bare = shorten_name(name, keeps_arguments);

        matches = bare && fnmatch(glob, bare, 0) == 0;
        free(bare);
    }
    return matches;
}

static bool is_wanted(struct loop_walk *walk, const struct symbol *symbol)
{
    bool wanted = !walk->glob || symbol_matches(symbol, walk->glob);

    walk->matched |= wanted;
    return wanted;
}

static bool next_function(struct loop_walk *walk)
{
    const struct program *program = walk->program;

    while (walk->section < program->section_count) {
        if (walk->offset >= program->sections[walk->section].size) {
            walk->section++;
            walk->offset = 0;
            continue;
        }

        struct function function = program_function_at(program, walk->section, walk->offset);
        walk->offset = function.end;
        walk->block = 0;
        if (!program->has_functions || is_wanted(walk, function.symbol))
            return function_analyse(&walk->analysed, program, walk->section, function.start,
                                    &walk->failure);
    }
    loops_free(&walk->analysed.graph);
    return false;
}

const struct loop *loop_walk_next(struct loop_walk *walk)
{
    const struct flow_graph *graph = &walk->analysed.graph;

    do {
        while (walk->block < graph->real_count) {
            const struct basic_block *block = &graph->blocks[walk->block++];
            const struct loop *loop = block->loop == FLOW_NONE ? NULL : &graph->loops[block->loop];

            if (loop && loop->is_innermost && loop_header(graph, loop) == block &&
                (walk->program->has_functions ||
                 is_wanted(walk,
                           program_name_at(walk->program, &walk->analysed.function, block->start))))
                return loop;
        }
    } while (next_function(walk));
    return NULL;
}
