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

static bool is_library(const char *path)
{
    return text_starts(path, "/rustc/") || text_starts(path, "/usr/include/") ||
           text_starts(path, "/usr/lib/") || text_starts(path, "/usr/bin/../");
}

struct place {
    const char *path;
    int line;
};

/*
 * A line of an inlined iterator says less than that of its use. dwarf_getscopes() does not look
 * into namespaces, where Rust has all its functions.
 */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static bool find_caller(Dwarf_Die *scope, Dwarf_Files *files, uint64_t address, unsigned depth,
                        struct place *place)
{
    enum { DEPTH_MAX = 64 };
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Die child;

    for (bool more = depth < DEPTH_MAX && dwarf_child(scope, &child) == 0; more;
         more = dwarf_siblingof(&child, &child) == 0) {
        if (dwarf_tag(&child) == DW_TAG_namespace &&
            find_caller(&child, files, address, depth + 1, place))
            return true;
        if (dwarf_haspc(&child, address) <= 0)
            continue;

        const char *path =
            dwarf_formudata(dwarf_attr(&child, DW_AT_call_file, &attribute), &file) == 0
                ? dwarf_filesrc(files, file, NULL, NULL)
                : NULL;
        if (path && !is_library(path) &&
            dwarf_formudata(dwarf_attr(&child, DW_AT_call_line, &attribute), &line) == 0 &&
            line > 0)
            *place = (struct place){path, (int)line};
        find_caller(&child, files, address, depth + 1, place);
        return true;
    }
    return false;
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

    struct place place = {path, number};
    Dwarf_Files *files;
    if (is_library(path) && dwarf_getsrcfiles(&range->unit, &files, NULL) == 0)
        find_caller(&range->unit, files, address - range->bias, 0, &place);

    /* The end of a long path says most. */
    size_t room = SOURCE_SIZE - sizeof ":2147483647";
    path = relative_path(&range->unit, place.path);
    path += strlen(path) - size_min(strlen(path), room - 1);
    text_clean(source, room, path, strlen(path));
    return text_append(source, SOURCE_SIZE, ":%d", place.line);
}
