#include "client/probectl/code/input.h"

#include <ctype.h>

#include "client/probectl/code/assembler.h"
#include "lib/base/encoding.h"
#include "lib/base/hex.h"
#include "lib/base/text.h"
#include "proto/json.h"

#define INPUT_SIZE_MAX (16 * MIB)
#define REGION_SIZE_MAX MIB

static const char BEGIN[] = "LLVM-MCA-BEGIN", END[] = "LLVM-MCA-END";

static size_t line_length(const char *line)
{
    return strcspn(line, "\n");
}

/* NULL after the last. */
static const char *line_after(const char *line)
{
    line += line_length(line);
    return *line ? line + 1 : NULL;
}

/* Whether the line has a comment that starts with the marker. Gives the name after it. */
static bool has_marker(const char *line, const char *marker, char name[FORM_SIZE])
{
    const char *found = memmem(line, line_length(line), marker, strlen(marker));
    const char *before = found;

    while (before && before > line && isblank((unsigned char)before[-1]))
        before--;
    if (!found || before == line || !strchr("#/;", before[-1]))
        return false;
    found += strlen(marker);
    found += strspn(found, " \t");

    size_t length = line_length(found);
    while (length > 0 && isspace((unsigned char)found[length - 1]))
        length--;
    text_clean(name, FORM_SIZE, found, length);
    return true;
}

static void advance(struct input *input)
{
    input->next = line_after(input->next);
    input->line++;
}

/* Old Macs end a line with CR alone. */
static void unify_line_ends(char *text)
{
    for (char *at = text; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? ' ' : '\n';
}

/* clang writes NULs into comments. One anywhere else means that this is no text. */
static bool blank_nuls(char *text, size_t size)
{
    bool in_comment = false;

    for (char *at = text; at < text + size; at++) {
        in_comment = *at != '\n' && (in_comment || *at == '#' || *at == '/');
        if (*at == '\0' && !in_comment)
            return false;
        if (*at == '\0')
            *at = ' ';
    }
    return true;
}

bool input_open(struct input *input, const struct invocation *invocation, const char *arch,
                probed_error *error)
{
    const char *path = invocation->word_count > 0 ? invocation->words[0] : "-";
    struct writer bytes = {0};
    struct file_content utf8 = {0};
    char name[FORM_SIZE];

    bool ok = load_bytes(path, INPUT_SIZE_MAX, &bytes, error) &&
              (bytes.size <= INPUT_SIZE_MAX ||
               FAIL(error, PROBED_ERROR_LIMIT, "the input is larger than the limit of %zu MiB",
                    INPUT_SIZE_MAX / MIB)) &&
              encoding_to_utf8(bytes.data, bytes.size, &utf8, error) &&
              (blank_nuls(utf8.data, utf8.size) ||
               FAIL(error, PROBED_ERROR_DAMAGED,
                    "the input is not text; give assembly, or machine code in hex with --hex"));
    writer_free(&bytes);
    if (!ok) {
        free(utf8.data);
        return false;
    }
    unify_line_ends(utf8.data);
    *input = (struct input){.text = utf8.data,
                            .next = utf8.data,
                            .line = 1,
                            .arch = arch,
                            .is_hex = invocation->flags[FLAG_HEX]};
    for (const char *line = input->text; line && !input->has_regions; line = line_after(line))
        input->has_regions = has_marker(line, BEGIN, name);
    return true;
}

static bool next_hex(struct input *input, struct input_block *block)
{
    for (; input->next; advance(input)) {
        size_t length = strcspn(input->next, "#\n");

        if (strspn(input->next, " \t") >= length)
            continue;
        block->is_named = false;
        text_format(block->name, sizeof block->name, "line %u", input->line);
        hex_parse(input->next, length, block->bytes, sizeof block->bytes, &block->size,
                  &block->failure);
        advance(input);
        return true;
    }
    return false;
}

/* Regions may overlap if their ends are named. */
static size_t region_size(const char *start, const char *name)
{
    char ended[FORM_SIZE];
    const char *line = start;

    while (*line && (size_t)(line - start) <= REGION_SIZE_MAX &&
           !(has_marker(line, END, ended) && (!*ended || text_equal(ended, name))))
        line += line_length(line) + (line[line_length(line)] == '\n');
    return (size_t)(line - start);
}

static bool next_assembly(struct input *input, struct input_block *block)
{
    block->name[0] = '\0';
    while (input->next && input->has_regions && !has_marker(input->next, BEGIN, block->name))
        advance(input);
    if (!input->next)
        return false;

    struct assembly_text source = {input->next, region_size(input->next, block->name), input->line};
    if (source.size > REGION_SIZE_MAX)
        error_set(&block->failure, PROBED_ERROR_LIMIT, "a block has at most %zu KiB of assembly",
                  REGION_SIZE_MAX / KIB);
    else
        assembler_run(input->arch, source, block->bytes, &block->size, &block->failure);
    block->is_named = *block->name;
    if (input->has_regions && !block->is_named)
        text_format(block->name, sizeof block->name, "region at line %u", input->line);
    input->next = input->has_regions ? line_after(input->next) : NULL;
    input->line++;
    return true;
}

/* Most often, a line too many was pasted with a loop. */
static void warn_of_inner_loop(const struct input *input, const struct input_block *given)
{
    const struct decoder *decoder = block_decoder(input->arch, NULL);
    struct block block;

    if (!decoder || !block_decode(&block, decoder, given->bytes, given->size, NULL))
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
    block->failure = (probed_error){0};
    block->size = 0;

    bool found = (input->is_hex ? next_hex : next_assembly)(input, block);
    input->count += found;
    if (found && !block->failure.code)
        warn_of_inner_loop(input, block);
    return found;
}

bool input_print_json(struct writer *value, probed_error *error)
{
    struct message message = {0};
    bool ok = (!value->failed || FAIL_MEMORY(error)) &&
              message_decode(&message, value->data, value->size, error) &&
              json_print(stdout, &message.root, JSON_ONE_LINE, error);

    message_free(&message);
    writer_free(value);
    return ok;
}

bool input_print_failure(struct input *input, const char *name, const probed_error *failure,
                         bool as_json, probed_error *error)
{
    char message[sizeof failure->message];
    struct writer json = {0};

    text_clean(message, sizeof message, failure->message,
               strnlen(failure->message, sizeof failure->message));
    input->failed_count++;
    if (!as_json) {
        fflush(stdout);
        fprintf(stderr, "probectl: %s%s%s\n", name, *name ? ": " : "", message);
        return true;
    }
    write_map(&json, 1);
    write_text_field(&json, "failure", message);
    return input_print_json(&json, error);
}

bool input_close(struct input *input, bool ok, probed_error *error)
{
    free(input->text);
    return ok && (input->count > 0 || FAIL(error, PROBED_ERROR_DAMAGED, "the input has no code")) &&
           (input->failed_count == 0 ||
            FAIL(error, PROBED_ERROR_DAMAGED, "%zu of %zu block%s failed", input->failed_count,
                 input->count, input->count == 1 ? "" : "s"));
}
