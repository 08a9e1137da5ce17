/* Source lines. clang writes no index of addresses, so this makes one. */
#include <dwarf.h>
#include <stdlib.h>

#include "client/probectl/program/debug.h"
#include "client/probectl/program/elf.h"
#include "lib/base/text.h"

struct range {
    uint64_t start, end, bias;
    Dwarf_Die unit;
};

static int by_start(const void *a, const void *b)
{
    uint64_t first = ((const struct range *)a)->start;
    uint64_t second = ((const struct range *)b)->start;

    return (first > second) - (first < second);
}

static int holds(const void *address, const void *each)
{
    const struct range *range = each;

    return (*(const uint64_t *)address >= range->end) - (*(const uint64_t *)address < range->start);
}

/* A linker leaves the functions that it has dropped at address 0. */
static void index_units(struct debug *debug)
{
    Dwarf_Addr bias;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf *dwarf = dwfl_module_getdwarf(debug->module, &bias);
    Dwarf_Die die;

    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (start > 1 && end > start)
                write_raw(&debug->ranges, &(struct range){start + bias, end + bias, bias, die},
                          sizeof(struct range));
    if (debug->ranges.size > 0)
        qsort(debug->ranges.data, debug->ranges.size / sizeof(struct range), sizeof(struct range),
              by_start);
    debug->has_ranges = true;
}

static const char *relative_path(Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

    if (directory && text_starts(path, directory) && path[strlen(directory)] == '/')
        path += strlen(directory) + 1;
    return text_starts(path, "./") ? path + 2 : path;
}

bool elf_find_source(const struct program *program, const struct section *section, size_t offset,
                     char source[SOURCE_SIZE])
{
    struct debug *debug = program->debug;
    uint64_t address = section->debug_address + offset;
    int number = 0;

    *source = '\0';
    if (debug && !debug->has_ranges)
        index_units(debug);
    if (!debug || debug->ranges.size == 0)
        return false;

    struct range *range = bsearch(&address, debug->ranges.data, debug->ranges.size / sizeof *range,
                                  sizeof *range, holds);
    Dwarf_Line *line = range ? dwarf_getsrc_die(&range->unit, address - range->bias) : NULL;
    const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    if (!path || dwarf_lineno(line, &number) != 0 || number <= 0)
        return false;

    /* The end of a long path says most. */
    size_t room = SOURCE_SIZE - sizeof ":2147483647";
    path = relative_path(&range->unit, path);
    path += strlen(path) - size_min(strlen(path), room - 1);
    text_clean(source, room, path, strlen(path));
    return text_append(source, SOURCE_SIZE, ":%d", number);
}
