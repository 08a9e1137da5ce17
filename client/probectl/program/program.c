#include "client/probectl/program/program.h"

#include <ctype.h>
#include <stdlib.h>

#include "client/probectl/program/elf.h"
#include "lib/base/text.h"

enum { SECTIONS, SYMBOLS, OUTSIDERS };

/* Within 32 bits, and far enough apart for any field. */
enum { OUTSIDERS_BASE = 0x20000000, OUTSIDERS_SPACING = 64 * 1024 + 64, OUTSIDERS_PLACES = 8191 };

void program_add_section(struct program *program, struct section section)
{
    write_raw(&program->lists[SECTIONS], &section, sizeof section);
    program->sections = (void *)program->lists[SECTIONS].data;
    program->section_count = program->lists[SECTIONS].size / sizeof section;
}

void program_add_symbol(struct program *program, const char *name, struct symbol symbol)
{
    struct writer *list = &program->lists[SYMBOLS];

    symbol.name = name ? strdup(name) : NULL;
    list->failed |= name && !symbol.name;
    write_raw(list, &symbol, sizeof symbol);
    if (list->size / sizeof symbol == program->symbol_count)
        free(symbol.name);
    program->symbols = (void *)list->data;
    program->symbol_count = list->size / sizeof symbol;
    program->has_functions |= symbol.is_function;
}

void program_add_outsider(struct program *program, const char *name, bool is_undefined)
{
    struct writer *list = &program->lists[OUTSIDERS];
    struct outsider outsider = {strdup(name), is_undefined};

    list->failed |= !outsider.name;
    write_raw(list, &outsider, sizeof outsider);
    if (list->size / sizeof outsider == program->outsider_count)
        free(outsider.name);
    program->outsiders = (void *)list->data;
    program->outsider_count = list->size / sizeof outsider;
}

uint64_t program_place_outsider(size_t index)
{
    return OUTSIDERS_BASE + index % OUTSIDERS_PLACES * OUTSIDERS_SPACING;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Of aliases, people know the public one with the fewest underscores. */
static uint64_t rank(const struct symbol *symbol)
{
    return !symbol->name
               ? 0
               : (symbol->is_local ? 1U : 2U) * 16 - size_min(15, strspn(symbol->name, "_"));
}

/* Labels come before functions, and the best name for a place last. */
static int by_place(const void *first, const void *second)
{
    const struct symbol *a = first;
    const struct symbol *b = second;
    int order = compare(a->is_function, b->is_function);

    order = order ? order : compare(a->section, b->section);
    order = order ? order : compare(a->offset, b->offset);
    order = order ? order : compare(rank(a), rank(b));
    return order || !a->name ? order : strcmp(b->name, a->name);
}

bool program_finish(struct program *program, probed_error *error)
{
    for (size_t i = 0; i < COUNT(program->lists); i++)
        if (program->lists[i].failed)
            return FAIL_MEMORY(error);
    if (program->symbol_count > 0)
        qsort(program->symbols, program->symbol_count, sizeof *program->symbols, by_place);
    return true;
}

void program_free(struct program *program)
{
    for (size_t i = 0; i < program->symbol_count; i++) {
        free(program->symbols[i].name);
        free(program->symbols[i].demangled);
    }
    for (size_t i = 0; i < program->outsider_count; i++)
        free(program->outsiders[i].name);
    for (size_t i = 0; i < COUNT(program->lists); i++)
        writer_free(&program->lists[i]);
    free(program->storage);
    elf_close(program->debug);
    *program = (struct program){0};
}

/* How many symbols come before the first of this kind that lies beyond the place. */
static size_t count_up_to(const struct program *program, bool is_function, size_t section,
                          size_t offset)
{
    size_t low = 0;

    for (size_t high = program->symbol_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct symbol *symbol = &program->symbols[middle];
        int order = compare(symbol->is_function, is_function);

        order = order ? order : compare(symbol->section, section);
        if (order < 0 || (order == 0 && symbol->offset <= offset))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct symbol *symbol_of(const struct program *program, size_t index, bool is_function,
                                      size_t section)
{
    return index < program->symbol_count && program->symbols[index].is_function == is_function &&
                   program->symbols[index].section == section
               ? &program->symbols[index]
               : NULL;
}

struct function program_function_at(const struct program *program, size_t section, size_t offset)
{
    size_t count = count_up_to(program, true, section, offset);
    const struct symbol *before = symbol_of(program, count - 1, true, section);
    const struct symbol *after = symbol_of(program, count, true, section);
    struct function function = {&program->sections[section], before ? before->offset : 0,
                                after ? after->offset : program->sections[section].size, before};

    if (!before || before->size == 0 || before->size >= function.end - function.start)
        return function;
    if (offset < before->offset + before->size)
        function.end = before->offset + before->size;
    else
        function =
            (struct function){function.section, before->offset + before->size, function.end, NULL};
    return function;
}

const struct symbol *program_name_at(const struct program *program, const struct function *function,
                                     size_t offset)
{
    size_t section = (size_t)(function->section - program->sections);
    const struct symbol *label;

    if (program->has_functions || offset == 0)
        return function->symbol;
    for (size_t i = count_up_to(program, false, section, offset - 1);
         (label = symbol_of(program, i - 1, false, section)); i--)
        if (isalpha((unsigned char)*label->name)
                ? !text_starts(label->name, "probed_")
                : text_starts(label->name, "_") && !text_starts(label->name, "_L"))
            return label;
    return NULL;
}

const struct symbol *program_label_at(const struct program *program, size_t section, size_t offset,
                                      const char *prefix)
{
    const struct symbol *label;

    for (size_t i = count_up_to(program, false, section, offset);
         (label = symbol_of(program, i - 1, false, section)) && label->offset == offset; i--)
        if (text_starts(label->name, prefix))
            return label;
    return NULL;
}

const char *symbol_name(const struct symbol *symbol)
{
    return !symbol || !symbol->name ? "" : symbol->demangled ? symbol->demangled : symbol->name;
}
