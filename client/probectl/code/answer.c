#include "client/probectl/code/answer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/probectl/form_text.h"
#include "lib/base/text.h"
#include "proto/json.h"

/* A name with templates can run to thousands of characters. */
enum { NAME_BYTES_MAX = 4096, NAME_COLUMNS_MAX = 48 };

size_t location_field_count(const struct location *location)
{
    return 2 + !!*location->source;
}

struct text format_function(const struct location *location)
{
    return *symbol_name(location->symbol) ? format_name(symbol_name(location->symbol))
                                          : format("0x%" PRIx64, location->function_address);
}

struct text format_source(const struct location *location)
{
    const char *slash = strrchr(location->source, '/');

    return *location->source ? format("%s", slash ? slash + 1 : location->source)
                             : format("0x%" PRIx64, location->address);
}

void write_location(struct writer *json, const struct location *location)
{
    const char *name = symbol_name(location->symbol);
    char whole[NAME_BYTES_MAX];

    text_clean(whole, sizeof whole, name, strlen(name));
    write_text_field(json, "function", *whole ? whole : format_function(location).chars);
    write_uint_field(json, "address", location->address);
    if (*location->source)
        write_text_field(json, "source", location->source);
}

size_t answer_field_count(const struct answer *answer)
{
    const struct input_block *block = answer->block;

    return block->is_named + (block->is_found ? location_field_count(&block->location) : 0) +
           (block->branch_count && answer->cycles > 0 ? 2U + (answer->mispredict > 0) : 0);
}

void answer_write_fields(struct writer *json, const struct answer *answer)
{
    const struct input_block *block = answer->block;

    if (block->is_named)
        write_text_field(json, "name", block->name);
    if (block->is_found)
        write_location(json, &block->location);
    if (!block->branch_count || answer->cycles <= 0)
        return;
    write_uint_field(json, "branches", block->branch_count);
    write_text(json, "range");
    write_array(json, 2);
    write_double(json, answer->least);
    write_double(json, answer->most);
    if (answer->mispredict > 0)
        write_double_field(json, "mispredict", answer->mispredict);
}

/* With ": " after it, unless it is empty. */
static struct text format_title(const struct input_block *block)
{
    if (*block->name || !block->is_found)
        return format("%s%s", block->name, *block->name ? ": " : "");
    if (!block->location.symbol && !*block->location.source)
        return format("loop at %s: ", format_source(&block->location).chars);

    struct text title = format_function(&block->location);
    text_clean(title.chars, sizeof title.chars / 2, format_function(&block->location).chars,
               strlen(title.chars));
    text_append(title.chars, sizeof title.chars,
                " (%.100s): ", format_source(&block->location).chars);
    return title;
}

void answer_print_cost(const struct answer *answer)
{
    printf("%s%s%.2f ± %.2f cycles", format_title(answer->block).chars, answer->noisy ? "~" : "",
           answer->cycles, answer->error);
}

void answer_print_notes(const struct answer *answer)
{
    if (answer->advance && answer->block->is_found)
        printf("Each iteration advances %" PRIu64 " byte%s, so a byte takes %.3g cycles.\n",
               answer->advance, answer->advance == 1 ? "" : "s",
               answer->cycles / (double)answer->advance);
    if (!answer->block->branch_count)
        return;
    printf("It has branches inside. Its ways round take %.2f to %.2f cycles", answer->least,
           answer->most);
    if (answer->mispredict > 0)
        printf(", and each misprediction adds %.3g", answer->mispredict);
    puts(".");
}

struct grid answer_start_table(const char *remark)
{
    struct grid grid = {.alignment = "llrrrrrl"};

    grid_add_heading(
        &grid,
        format("function\twhere\tcycles\terror\tbytes\tper byte\twith branches\t%s", remark).chars);
    return grid;
}

static struct text shorten(struct text text)
{
    struct text head;

    if (strlen(text.chars) <= NAME_COLUMNS_MAX)
        return text;
    text_clean(head.chars, NAME_COLUMNS_MAX - 2, text.chars, strlen(text.chars));
    return format("%s...", head.chars);
}

void answer_add_row(struct grid *grid, const struct answer *answer, const char *remark)
{
    const struct text none = {""};
    bool has_cost = answer->cycles > 0;
    bool advances = has_cost && answer->advance;

    grid_add(grid, shorten(format_function(&answer->block->location)));
    grid_add(grid, shorten(format_source(&answer->block->location)));
    grid_add(grid,
             has_cost ? format("%s%.2f", answer->noisy ? "~" : "", answer->cycles) : format("-"));
    grid_add(grid, has_cost ? format("%.2f", answer->error) : none);
    grid_add(grid, advances ? format("%" PRIu64, answer->advance) : none);
    grid_add(grid, advances ? format("%.3f", answer->cycles / (double)answer->advance) : none);
    grid_add(grid, has_cost && answer->block->branch_count
                       ? format("%.1f to %.1f", answer->least, answer->most)
                       : none);
    grid_add(grid, format_name(remark));
}

bool answer_print_table(struct grid *grid, double mispredict, probed_error *error)
{
    if (!grid_print(grid, error))
        return false;
    printf("\nCycles are for one iteration, with its data in L1 and its branches predicted.\n");
    if (mispredict > 0)
        printf("Each mispredicted branch adds %.3g cycles.\n", mispredict);
    return true;
}

bool answer_print_json(struct writer *value, probed_error *error)
{
    struct message message = {0};
    bool ok = (!value->failed || FAIL_MEMORY(error)) &&
              message_decode(&message, value->data, value->size, error) &&
              json_print(stdout, &message.root, JSON_ONE_LINE, error);

    message_free(&message);
    writer_free(value);
    return ok;
}

bool answer_print_failure(struct input *input, const struct input_block *block,
                          const probed_error *failure, bool as_json, struct grid *grid,
                          probed_error *error)
{
    const struct answer answer = {.block = block};
    char message[sizeof failure->message];
    struct writer json = {0};

    text_clean(message, sizeof message, failure->message,
               strnlen(failure->message, sizeof failure->message));
    input->failed_count++;
    if (as_json) {
        write_map(&json, 1 + answer_field_count(&answer));
        answer_write_fields(&json, &answer);
        write_text_field(&json, "failure", message);
        return answer_print_json(&json, error);
    }
    fflush(stdout);
    if (input->has_many_loops)
        answer_add_row(grid, &answer, message);
    else
        fprintf(stderr, "probectl: %s%s\n", format_title(block).chars, message);
    return true;
}

double answer_take_mispredict(struct profile *profile, const char *kind)
{
    double cycles =
        profile ? profile_value(profile,
                                format("%.32s.mispredict.penalty", kind ? kind : "cpu").chars, 0)
                : 0;

    free(profile);
    return cycles;
}
