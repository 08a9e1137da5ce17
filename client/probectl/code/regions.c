#include "client/probectl/code/regions.h"

#include <stdlib.h>

#include "client/probectl/code/assembler.h"
#include "lib/base/text.h"

/* Regions may overlap if their ends are named. */
enum { OPEN_MAX = 64 };

static const struct code_marker {
    const char *arch, *start, *stop;
    size_t size;
} code_markers[] = {
    {"x86_64", "\xbb\x6f\0\0\0\x64\x67\x90", "\xbb\xde\0\0\0\x64\x67\x90", 8},
    {"x86_64", "\x65\xc6\x04\x25\x6f\0\0\0\x6f", "\x65\xc6\x04\x25\xde\0\0\0\xde", 9}, /* MSVC's */
    {"aarch64", "\xe1\x0d\x80\xd2\xd5\x03\x20\x1f", "\xc1\x1b\x80\xd2\xd5\x03\x20\x1f", 8},
};

static bool add(struct regions *regions, struct region region, probed_error *error)
{
    write_raw(&regions->list, &region, sizeof region);
    regions->each = (void *)regions->list.data;
    regions->count = regions->list.size / sizeof region;
    return !regions->list.failed || FAIL_MEMORY(error);
}

bool regions_from_comments(struct regions *regions, const struct statements *statements,
                           probed_error *error)
{
    size_t open[OPEN_MAX];
    size_t open_count = 0;

    for (size_t i = 0; i < statements->count; i++) {
        const struct statement *marker = &statements->each[i];
        size_t kept = 0;

        if (marker->kind == STATEMENT_BEGIN) {
            if (open_count == OPEN_MAX)
                return FAIL(error, PROBED_ERROR_LIMIT, "line %u: at most %d regions can overlap",
                            marker->line, OPEN_MAX);
            open[open_count++] = regions->count;
            if (!add(regions,
                     (struct region){marker->text, marker->line, i, .end = statements->count},
                     error))
                return false;
        }
        if (marker->kind != STATEMENT_END)
            continue;
        for (size_t each = 0; each < open_count; each++) {
            if (*marker->text && !text_equal(marker->text, regions->each[open[each]].name))
                open[kept++] = open[each];
            else
                regions->each[open[each]].end = i;
        }

        /* A compiler copies markers with their code, and may leave an end by itself. */
        if (kept == open_count && regions->count == 0)
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "line %u: this marker ends a region, but none has begun", marker->line);
        open_count = kept;
    }
    return true;
}

bool regions_place(struct regions *regions, struct source_text source,
                   const struct program *program)
{
    struct code_place *places = calloc(source.end + 1, sizeof *places); /* a section plus 1 */
    bool ok = places;

    for (size_t i = 0; ok && i < program->symbol_count; i++) {
        const struct symbol *symbol = &program->symbols[i];
        size_t index = assembler_label_index(source, symbol->name, MARKER_LABEL);

        if (index != SIZE_MAX)
            places[index] = (struct code_place){symbol->section + 1U, symbol->offset};
    }
    for (size_t i = 0; ok && i < regions->count; i++) {
        struct region *each = &regions->each[i];

        each->start = places[each->first];
        each->stop = places[each->end];
        ok = each->start.section-- > 0;
        if (ok && each->end == source.end)
            each->stop = (struct code_place){each->start.section,
                                             program->sections[each->start.section].size};
        else
            ok = ok && each->stop.section-- - 1 == each->start.section &&
                 each->stop.offset >= each->start.offset;
    }
    free(places);
    return ok;
}

static bool find_in_section(struct regions *regions, const struct program *program, size_t index,
                            const struct code_marker *marker, probed_error *error)
{
    const struct section *section = &program->sections[index];
    const uint8_t *at = section->bytes;
    const uint8_t *end = at + section->size;

    for (const uint8_t *stop;
         (stop = memmem(at, (size_t)(end - at), marker->stop, marker->size));) {
        const uint8_t *start = memmem(at, (size_t)(stop - at), marker->start, marker->size);

        if (!start && regions->count == 0)
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "an IACA marker ends a region, but none has begun");
        if (start &&
            !add(regions,
                 (struct region){.name = "",
                                 .start = {index, (size_t)(start - section->bytes) + marker->size},
                                 .stop = {index, (size_t)(stop - section->bytes)}},
                 error))
            return false;
        at = stop + marker->size;
    }
    return regions->count > 0 || !memmem(at, (size_t)(end - at), marker->start, marker->size) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "an IACA marker begins a region that has no end");
}

bool regions_from_code(struct regions *regions, const struct program *program, probed_error *error)
{
    for (size_t i = 0; i < program->section_count; i++)
        for (size_t row = 0; program->sections[i].size > 0 && row < COUNT(code_markers); row++)
            if (text_equal(code_markers[row].arch, program->arch) &&
                !find_in_section(regions, program, i, &code_markers[row], error))
                return false;
    return true;
}

static int by_name(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

bool regions_drop_copies(struct regions *regions, probed_error *error)
{
    const char **names = calloc(regions->count + 1, sizeof *names);
    size_t name_count = 0;
    size_t kept = 0;

    if (!names)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < regions->count; i++)
        if (regions->each[i].is_in_loop && *regions->each[i].name)
            names[name_count++] = regions->each[i].name;
    qsort(names, name_count, sizeof *names, by_name);
    for (const struct region *each = regions->each; each < regions->each + regions->count; each++)
        if (each->is_in_loop || !bsearch(&each->name, names, name_count, sizeof *names, by_name))
            regions->each[kept++] = *each;
    regions->count = kept;
    free(names);
    return true;
}

void regions_drop_markers(const struct flow_graph *graph, struct loop_path *path)
{
    size_t kept = 0;

    for (size_t i = 0, start = 0, end = 0; i < path->count; i++) {
        size_t at = path->offsets[i];

        for (const struct code_marker *each = code_markers;
             each < code_markers + COUNT(code_markers); each++) {
            if (each->size <= graph->size - at &&
                (memcmp(graph->bytes + at, each->start, each->size) == 0 ||
                 memcmp(graph->bytes + at, each->stop, each->size) == 0)) {
                start = at;
                end = at + each->size;
            }
        }
        if (at < start || at >= end)
            path->offsets[kept++] = (uint32_t)at;
    }
    path->count = kept;
}
