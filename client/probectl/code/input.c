#include "client/probectl/code/input.h"

#include <stdlib.h>

#include "client/probectl/code/assembler.h"
#include "client/probectl/code/disassembly.h"
#include "client/probectl/code/file.h"
#include "client/probectl/code/input_block.h"
#include "client/probectl/code/listing_check.h"
#include "client/probectl/code/marked.h"
#include "lib/base/hex.h"
#include "lib/base/text.h"

static bool next_hex(struct input *input, struct input_block *block)
{
    for (const char *line; (line = input->next_line);) {
        size_t length = strcspn(line, "#\n");

        input->next_line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
        input->line++;
        if (strspn(line, " \t") >= length)
            continue;
        text_format(block->name, sizeof block->name, "line %u", input->line);
        hex_parse(line, length, block->paths->bytes, BLOCK_BYTES_MAX, &block->paths->size,
                  &block->failure);
        return true;
    }
    return false;
}

/* Without its offsets, a dump may still have its bytes swapped, or one block on many lines. */
static bool check_hex(const char *text, probed_error *error)
{
    enum { OFFSET_DIGITS_FEWEST = 6 };
    const char *first = text + strspn(text, " \t\n");
    size_t digits = strspn(first, "0123456789abcdefABCDEF");
    const char *second = first + digits + strspn(first + digits, ": \t");
    size_t group = strspn(second, "0123456789abcdefABCDEF");

    return digits < OFFSET_DIGITS_FEWEST || !text_starts(first, "00") || group == 0 ||
           (group >= digits && strspn(first, "0") < digits) ||
           FAIL(error, PROBED_ERROR_DAMAGED,
                "the lines start with offsets, as those of hexdump, xxd and od do; give only the "
                "bytes, as \"xxd -p -c 0 FILE\" prints them");
}

static bool next_whole(struct input *input, struct input_block *block)
{
    block->failure = input->failure;
    if (!input->failure.code)
        input_take_all(&input->program, block);
    return input->count == 0;
}

static bool next_loop(struct input *input, struct input_block *block)
{
    const struct loop *loop = loop_walk_next(&input->walk);

    if (loop)
        input_take_loop(input, loop, block);
    return loop;
}

/* If the text after each ';' does not assemble, and could be a comment, it is one. */
static bool assemble(struct input *input, probed_error *error)
{
    struct statements *statements = &input->statements;
    struct statements other = {0};
    bool is_x86 = text_equal(input->arch, "x86_64");

    if (assembler_run(input->arch, input_source(input, 0, statements->count), &input->program,
                      error))
        return true;
    program_free(&input->program);
    if (error->code != PROBED_ERROR_BAD_PARAMS || !statements->may_have_comments)
        return false;

    bool ok = statements_split(&other, input->text, is_x86, true, NULL) &&
              assembler_run(input->arch, (struct source_text){&other, 0, other.count, is_x86},
                            &input->program, &(probed_error){0});
    statements_free(ok ? statements : &other);
    if (ok) {
        *statements = other;
        fputs("probectl: note: what follows ';' is no instruction, so it is read as a comment\n",
              stderr);
    }
    return ok;
}

static bool has_return(const struct program *program, const struct decoder *decoder)
{
    struct outline outline;

    for (const struct section *each = program->sections;
         each < program->sections + program->section_count; each++)
        for (size_t at = 0;
             at < each->size && decoder->skim(each->bytes + at, each->size - at, &outline);
             at += outline.length)
            if (outline.flow == FLOW_RETURN)
                return true;
    return false;
}

static bool demangle_all(struct program *program, probed_error *error)
{
    struct symbol **symbols = calloc(program->symbol_count + 1, sizeof(struct symbol *));

    if (!symbols)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < program->symbol_count; i++)
        symbols[i] = &program->symbols[i];
    symbols_demangle(symbols, program->symbol_count);
    free(symbols);
    return true;
}

/* Text is one block, unless it has whole functions with loops in them. */
static bool open_program(struct input *input, probed_error *error)
{
    struct program *program = &input->program;
    const char *glob = input->walk.glob;
    struct loop_walk trial = input->walk;
    size_t count = 0;

    if (!text_equal(program->arch, input->arch))
        return FAIL(error, PROBED_ERROR_DAMAGED, "the code is for %s, and this chip or table is %s",
                    program->arch, input->arch);

    const struct decoder *decoder = block_decoder(program->arch, error);
    if (!decoder || !demangle_all(program, error))
        return false;
    if (!glob && input->regions.count == 0 && !regions_from_code(&input->regions, program, error))
        return false;
    input->next = input->regions.count > 0 ? marked_next : next_whole;
    if (input->regions.count > 0)
        return marked_drop_copies(input, error);
    if (input->text && !glob && !program->has_functions && !has_return(program, decoder))
        return true;
    while (count < 2 && loop_walk_next(&trial))
        count++;
    loops_free(&trial.analysed.graph);
    input->has_many_loops = count > 1;
    input->next = count > 0 ? next_loop : next_whole;
    if (count > 0 || (input->text && !glob))
        return true;
    return !glob           ? FAIL(error, PROBED_ERROR_DAMAGED, "the code has no loops")
           : trial.matched ? FAIL(error, PROBED_ERROR_DAMAGED,
                                  "no function that matches \"%s\" has a loop", glob)
                           : FAIL(error, PROBED_ERROR_DAMAGED, "no function matches \"%s\"", glob);
}

static bool open_assembly(struct input *input, probed_error *error)
{
    if (!statements_split(&input->statements, input->text, text_equal(input->arch, "x86_64"), false,
                          error))
        return false;

    probed_error failure = {0};
    bool assembled = assemble(input, &failure);
    if (input->statements.doubtful_line)
        fprintf(stderr, "probectl: note: line %u: what follows ';' is read as a comment\n",
                input->statements.doubtful_line);
    if (!input->walk.glob && !regions_from_comments(&input->regions, &input->statements, error))
        return false;
    if (assembled && regions_place(&input->regions, input_source(input, 0, input->statements.count),
                                   &input->program))
        return open_program(input, error);
    if (input->regions.count == 0)
        return FAIL(error, failure.code, "%s", failure.message);
    input->next = marked_next_alone;
    return true;
}

static bool open_text(struct input *input, probed_error *error)
{
    enum disassembly kind = disassembly_detect(input->text);

    if (!listing_check(input->text, input->arch, error))
        return false;
    if (kind != DISASSEMBLY_NONE &&
        listing_has_blank_operands(input->text, kind == DISASSEMBLY_WITH_BYTES))
        fputs(
            "probectl: warning: the listing does not say which variables it uses, so a dependency "
            "through one is missed; give \"objdump -dr\" with its bytes, or the object file\n",
            stderr);
    if (kind == DISASSEMBLY_WITH_BYTES)
        return disassembly_read(input->text, input->arch, &input->program, error) &&
               open_program(input, error);
    if (kind == DISASSEMBLY_WITHOUT_BYTES) {
        char *assembly = disassembly_to_assembly(input->text);

        free(input->text);
        input->text = assembly;
        input->is_reassembled = true;
    }
    return (input->text || FAIL_MEMORY(error)) && open_assembly(input, error);
}

bool input_open(struct input *input, const struct invocation *invocation, const char *arch,
                probed_error *error)
{
    const char *path = invocation->word_count > 0 ? invocation->words[0] : "-";
    const char *glob = invocation->flags[FLAG_FUNCTION];
    bool is_hex = invocation->flags[FLAG_HEX];

    *input = (struct input){.arch = arch, .walk = {.program = &input->program, .glob = glob}};
    if (is_hex && glob)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "code in hex has no functions for --function");

    bool ok = code_file_read(path, &input->program, &input->text, error);
    if (ok && !input->text) {
        ok = open_program(input, error);
    } else if (ok && is_hex) {
        input->next = next_hex;
        input->next_line = input->text;
        ok = check_hex(input->text, error);
    } else if (ok && !open_text(input, &input->failure)) {
        input->next = next_whole;
    }
    return ok || input_close(input, false, error);
}

/* Most often, a line too many was pasted with a loop. */
static void warn_of_inner_loop(const struct input *input, const struct input_block *given)
{
    const struct decoder *decoder = block_decoder(input->arch, NULL);
    struct block block;

    if (!decoder || !block_decode(&block, decoder, given->paths->bytes, given->paths->size, NULL))
        return;
    if (block_has_inner_loop(&block))
        fprintf(stderr,
                "probectl: warning: %s%sa loop is only a part of the block; for the cost of one "
                "iteration, give just the lines from its label to its branch\n",
                given->name, *given->name ? ": " : "");
    block_free(&block);
}

bool input_next(struct input *input, struct input_block *block)
{
    memset(block, 0, offsetof(struct input_block, paths[0].bytes));
    block->path_count = 1;
    if (!input->next(input, block))
        return false;
    input->count++;
    if (!block->failure.code && !block->is_found)
        warn_of_inner_loop(input, block);
    return true;
}

bool input_close(struct input *input, bool ok, probed_error *error)
{
    const probed_error *cut_short = &input->walk.failure;

    free(input->text);
    statements_free(&input->statements);
    loops_free(&input->walk.analysed.graph);
    writer_free(&input->regions.list);
    program_free(&input->program);
    return ok && (!cut_short->code || FAIL(error, cut_short->code, "%s", cut_short->message)) &&
           (input->count > 0 || FAIL(error, PROBED_ERROR_DAMAGED, "the input has no code")) &&
           (input->failed_count == 0 ||
            FAIL(error, PROBED_ERROR_DAMAGED, "%zu of %zu block%s failed", input->failed_count,
                 input->count, input->count == 1 ? "" : "s"));
}
