/* The readers of assembly, disassembly and Mach-O, and the loop finder. The first byte says which.
 */
#include <stdlib.h>

#include "client/probectl/code/disassembly.h"
#include "client/probectl/code/file.h"
#include "client/probectl/code/listing_check.h"
#include "client/probectl/code/source_file.h"
#include "client/probectl/program/find.h"
#include "client/probectl/program/mach_o.h"
#include "tests/fuzz/fuzz.h"

static void check_path(const struct flow_graph *graph, const struct loop *loop, enum path_kind kind)
{
    static uint8_t bytes[BLOCK_BYTES_MAX];
    struct loop_path path;
    struct block block;
    size_t size;

    if (!loop_path_choose(graph, loop, kind, NULL, &path, NULL) ||
        !loop_path_write(graph, &path, bytes, &size, NULL))
        return;
    for (size_t i = 0; i < path.count; i++)
        REQUIRE(loop_contains(graph, loop, loops_block_at(graph, path.offsets[i])));
    if (!block_decode(&block, graph->decoder, bytes, size, NULL))
        return;
    REQUIRE(block.count == path.count);
    loop_advance(&block);
    block_free(&block);
}

static void walk(const struct program *program)
{
    struct loop_walk walk = {.program = program};
    struct location location;

    for (const struct loop *loop; (loop = loop_walk_next(&walk));) {
        loop_locate(program, &walk.analysed, loop, &location);
        for (enum path_kind kind = 0; kind < PATH_KIND_COUNT; kind++)
            check_path(&walk.analysed.graph, loop, kind);
    }
    loops_free(&walk.analysed.graph);
}

static void read_assembly(const char *text, bool is_x86)
{
    struct statements statements;
    FILE *out = fopen("/dev/null", "w");
    probed_error error;

    REQUIRE(out && statements_split(&statements, text, is_x86, false, &error));
    if (!source_write(out, (struct source_text){&statements, 0, statements.count, is_x86}, &error))
        REQUIRE(error.code && *error.message);
    statements_free(&statements);
    fclose(out);
}

static bool read_text(const void *bytes, size_t size, struct program *program, bool is_x86)
{
    probed_error error;
    char *text = NULL;
    bool has_program = false;

    if (!code_file_to_text(bytes, size, &text, &error))
        return false;
    if (!listing_check(text, program->arch, &error))
        REQUIRE(error.code && *error.message);
    if (disassembly_detect(text) == DISASSEMBLY_WITH_BYTES)
        has_program = disassembly_read(text, program->arch, program, &error);
    free(disassembly_to_assembly(text));
    read_assembly(text, is_x86);
    free(text);
    return has_program;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    bool is_x86 = *data & 1;
    struct program program = {.arch = is_x86 ? "x86_64" : "aarch64"};
    uint8_t *bytes = fuzz_copy(data + 1, --size);
    probed_error error;
    bool ok;

    if (*data & 2) {
        program_add_section(&program, (struct section){.bytes = bytes, .size = size});
        program_add_symbol(&program, "f", (struct symbol){.is_function = true});
        ok = program_finish(&program, &error);
    } else if (mach_o_is_object(bytes, size)) {
        ok = mach_o_read(&program, bytes, size, &error);
    } else {
        ok = read_text(bytes, size, &program, is_x86);
    }
    if (ok)
        walk(&program);
    program_free(&program);
    free(bytes);
    return 0;
}
