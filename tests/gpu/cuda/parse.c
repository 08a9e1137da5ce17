/* Reads PTX a line at a time. Whatever it does not know is a misuse. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/cuda/machine.h"

enum { NAME_SIZE = 64, NAMES_MAX = 64, SLOTS_MAX = 1 << 16, INSTRUCTIONS_MAX = 1 << 15 };

/* What a register holds before it is written. */
static const uint64_t POISON = 0x5a5a5a5a5a5a5a5a;

/* Of registers, variables, parameters and labels. A family, as %r<9>, has a count. */
struct name {
    char text[NAME_SIZE];
    unsigned slot, count;
};

struct parser {
    struct code *code;
    struct name names[NAMES_MAX];
    size_t name_count;
};

/* clang-format off */
static const char *const opcodes[] = {
    "mov", "cvta", "ld", "st", "add", "mul", "mad", "fma", "and", "or", "xor", "shr", "popc", "setp",
    "selp", "cvt", "mma", "wgmma", "bra", "bar", "ret", "fence", NULL};
static const char *const types[] = {
    "b16", "b32", "b64", "u32", "u64", "s32", "s8", "f16", "f16x2", "bf16", "tf32", "f32", "f64", NULL};
static const char *const spaces[] = {"global", "shared", "const", "param", NULL};
static const char *const comparisons[] = {"lt", "ge", "ne", NULL};
static const char *const ignored[] = {
    "rn", "rzi", "lo", "to", "v2", "v4", "uni", "sync", "aligned", "row", "col", "proxy", "async",
    "mma_async", "fence", "commit_group", "wait_group", NULL};
/* clang-format on */

static int find(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    return -1;
}

static unsigned number_after(const char *text, char mark)
{
    const char *at = strchr(text, mark);

    return at ? (unsigned)strtoul(at + 1, NULL, 10) : 0;
}

static unsigned add_slots(struct code *code, size_t count, uint64_t value)
{
    unsigned first = (unsigned)code->slot_count;

    if (first + count > SLOTS_MAX)
        misuse("too many registers");
    while (count--)
        code->slots[code->slot_count++] = value;
    return first;
}

static void declare(struct parser *parser, const char *text, unsigned count, uint64_t value)
{
    if (parser->name_count == NAMES_MAX)
        misuse("too many names");

    struct name *name = &parser->names[parser->name_count++];
    snprintf(name->text, NAME_SIZE, "%.*s", (int)strcspn(text, "<[,):;"), text);
    name->count = count;
    name->slot = add_slots(parser->code, count ? count : 1, value);
}

static unsigned resolve(struct parser *parser, const char *word)
{
    static const char *const specials[] = {"", "%tid.x", "%ntid.x", "%ctaid.x", NULL};
    size_t stem = strcspn(word, "0123456789");

    if (stem == 0)
        return add_slots(parser->code, 1, strtoull(word, NULL, 0));

    unsigned long index = strtoul(word + stem, NULL, 10);
    for (const struct name *name = parser->names; name < parser->names + parser->name_count;
         name++) {
        if (!name->count && strcmp(name->text, word) == 0)
            return name->slot;
        if (index < name->count && strncmp(name->text, word, stem) == 0 && !name->text[stem])
            return name->slot + (unsigned)index;
    }
    if (find(word, specials) < 0)
        misuse("undeclared: %s", word);
    return (unsigned)find(word, specials);
}

static void parse_directive(struct parser *parser, char *line)
{
    struct code *code = parser->code;
    const char *last = strrchr(line, ' ');
    char *rest;

    if (!last++)
        misuse("unknown directive: %s", line);
    if (strstr(line, ".version ")) {
        code->version = 10 * number_after(line, ' ') + number_after(last, '.');
    } else if (strstr(line, ".target ")) {
        code->capability = number_after(last, '_');
        code->exact_capability = strchr(last, 'a');
    } else if (strstr(line, ".const ")) {
        code->constant_bytes = 4 * (size_t)number_after(last, '[');
        snprintf(code->constant_name, sizeof code->constant_name, "%.*s", (int)strcspn(last, "["),
                 last);
        declare(parser, last, 0, 0);
    } else if (strstr(line, ".shared ")) {
        code->shared_bytes = 4 * (size_t)number_after(last, '[');
        declare(parser, last, 0, 0);
    } else if (strstr(line, ".param ") && code->parameter_count < PARAMETERS_MAX) {
        declare(parser, last, 0, code->parameter_count);
        code->parameter_bytes[code->parameter_count++] = number_after(line, 'u') / 8;
    } else if (strstr(line, ".reg ")) {
        for (char *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
            if (*word == '%')
                declare(parser, word, number_after(word, '<'), POISON);
    } else if (!strstr(line, ".entry probe(") && !strstr(line, ".address_size 64") &&
               !strstr(line, ".pragma ")) {
        misuse("unknown directive: %s", line);
    }
}

static void parse_mnemonic(struct instruction *instruction, char *mnemonic)
{
    size_t type_count = 0;
    char *rest;
    int found = find(strtok_r(mnemonic, ".", &rest), opcodes);

    if (found < 0)
        misuse("unknown instruction: %s", mnemonic);
    instruction->opcode = found;
    for (const char *word; (word = strtok_r(NULL, ".", &rest));) {
        if ((found = find(word, types)) >= 0 && type_count < COUNT(instruction->types)) {
            instruction->types[type_count++] = found;
        } else if ((found = find(word, spaces)) >= 0) {
            instruction->space = found;
        } else if ((found = find(word, comparisons)) >= 0) {
            instruction->comparison = found;
        } else if (strcmp(word, "wide") == 0) {
            instruction->wide = true;
        } else if (word[0] == 'm' && number_after(word, 'm')) {
            instruction->m = number_after(word, 'm');
            instruction->n = number_after(word, 'n');
            instruction->k = number_after(word, 'k');
        } else if (find(word, ignored) < 0) {
            misuse("unknown modifier: %s", word);
        }
    }
    if (instruction->opcode == WGMMA && !instruction->k)
        instruction->opcode = FENCE;
}

static void parse_instruction(struct parser *parser, char *line)
{
    enum { LIST_MAX = 128 };
    struct code *code = parser->code;
    struct instruction *instruction = &code->instructions[code->count++];
    struct operand *operand = instruction->operands;
    bool in_list = false;
    char *rest;
    char *word = strtok_r(line, " ;", &rest);

    if (*word == '@') {
        instruction->guard = resolve(parser, word + 1);
        word = strtok_r(NULL, " ;", &rest);
    }
    parse_mnemonic(instruction, word);
    while ((word = strtok_r(NULL, " ,;[]", &rest))) {
        bool opens = *word == '{';
        char *closing = strchr(word, '}');

        if (operand == instruction->operands + COUNT(instruction->operands) ||
            operand->count == LIST_MAX)
            misuse("too many operands");
        if (closing)
            *closing = '\0';
        operand->slots = realloc(operand->slots, (operand->count + 1) * sizeof *operand->slots);
        if (!operand->slots)
            abort();
        operand->slots[operand->count++] = resolve(parser, word + opens);
        in_list = (in_list || opens) && !closing;
        operand += !in_list;
    }
}

static void add_cost(struct cost *cost, const struct instruction *instruction)
{
    const struct operand *operands = instruction->operands;

    cost->instructions++;
    if (instruction->opcode == FMA)
        cost->fmas++;
    else if (instruction->k)
        cost->matrix_ops += 2.0 * instruction->k * operands[0].count;
    else if ((instruction->opcode == LD || instruction->opcode == ST) &&
             instruction->space == GLOBAL)
        cost->global_bytes += 4.0 * operands[instruction->opcode == ST].count;
}

/* The last branch closes the loop that runs once for each trip. */
static void estimate_cost(struct code *code)
{
    size_t begin = 0, end = 0;

    for (size_t i = 0; i < code->count; i++) {
        if (code->instructions[i].opcode == BRA) {
            begin = code->slots[code->instructions[i].operands[0].slots[0]];
            end = i + 1;
        }
    }
    for (size_t i = 0; i < code->count; i++)
        add_cost(i >= begin && i < end ? &code->per_trip : &code->once, &code->instructions[i]);
}

void code_parse(struct code *code, const char *text)
{
    struct parser parser = {.code = code};
    char *copy = strdup(text);
    char *rest;

    code->instructions = calloc(INSTRUCTIONS_MAX, sizeof *code->instructions);
    code->slots = calloc(SLOTS_MAX, sizeof *code->slots);
    if (!copy || !code->instructions || !code->slots)
        abort();
    code->slot_count = SLOT_FIRST_FREE;
    /* Labels first, since a branch may lead forwards. */
    for (const char *colon = text; (colon = strchr(colon + 1, ':'));)
        declare(&parser, (const char *)memrchr(text, '\n', (size_t)(colon - text)) + 1, 0, 0);
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *colon = strchr(line, ':');

        line += strspn(line, " ");
        if (code->count == INSTRUCTIONS_MAX)
            misuse("too many instructions");
        if (colon) {
            *colon = '\0';
            code->slots[resolve(&parser, line)] = code->count;
        } else if (*line == '.') {
            parse_directive(&parser, line);
        } else if (!strchr("{}", *line)) {
            parse_instruction(&parser, line);
        }
    }
    free(copy);
    if (code->shared_bytes > SHARED_BYTES_MAX || code->constant_bytes > CONSTANT_BYTES_MAX)
        misuse("a variable is too large");
    estimate_cost(code);
}
