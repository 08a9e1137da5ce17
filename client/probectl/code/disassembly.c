#include "client/probectl/code/disassembly.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/probectl/code/listing_line.h"
#include "client/probectl/code/statements.h"
#include "client/probectl/program/relocate.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"

/* Then the number of the run of addresses, and the address. */
#define ADDRESS_LABEL "probed_at_"

/* Numbered labels look like addresses, but assembly has other lines between them. */
enum disassembly disassembly_detect(const char *text)
{
    size_t counts[LINE_INSTRUCTION + 1] = {0};
    bool is_certain = false;

    for (const char *at = text; *at; at = listing_next_line(at)) {
        struct listing_line line = listing_line_parse(at);

        if (line.kind == LINE_INSTRUCTION && line.byte_count > 0 && line.length > 0)
            return DISASSEMBLY_WITH_BYTES;
        is_certain |=
            line.kind == LINE_FORMAT || (line.kind == LINE_INSTRUCTION && line.is_certain);
        counts[line.kind]++;
    }
    return is_certain || (counts[LINE_INSTRUCTION] > 1 && counts[LINE_OTHER] == 0)
               ? DISASSEMBLY_WITHOUT_BYTES
               : DISASSEMBLY_NONE;
}

/* Each run of addresses is a section. Until the end, a section's `file_offset` is in `bytes`. */
struct reader {
    struct program *program;
    struct writer bytes;
    struct listing_line heading; /* since the last instruction */
    uint64_t next_address;
    bool is_aarch64;
};

static void start_section(struct reader *reader, uint64_t address)
{
    struct program *program = reader->program;
    char *name = reader->heading.kind == LINE_FUNCTION
                     ? strndup(reader->heading.text, reader->heading.length)
                     : NULL;

    if (name)
        program_add_symbol(
            program, name,
            (struct symbol){.section = (uint32_t)program->section_count, .is_function = true});
    program_add_section(program,
                        (struct section){.address = address, .file_offset = reader->bytes.size});
    reader->heading.kind = LINE_OTHER;
    free(name);
}

static bool add_bytes(struct reader *reader, struct listing_line *line, unsigned number,
                      probed_error *error)
{
    struct program *program = reader->program;

    if (reader->heading.kind != LINE_OTHER)
        start_section(reader, line->address);
    else if (line->address != reader->next_address)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "line %u: the listing lacks the bytes at 0x%" PRIx64 "; paste all of its lines",
                    number, reader->next_address);
    for (size_t i = 0; i < line->byte_count; i++)
        write_raw(&reader->bytes,
                  &line->bytes[line->is_word && reader->is_aarch64 ? line->byte_count - 1 - i : i],
                  1);
    if (program->section_count > 0)
        program->sections[program->section_count - 1].size += line->byte_count;
    reader->next_address = line->address + line->byte_count;
    return true;
}

/* Each name gets a place of its own, and so does its entry in the global offset table. */
static void apply_relocation(const struct reader *reader, const char *text)
{
    const struct program *program = reader->program;
    char *type;
    uint64_t address = strtoull(text, &type, 16);

    if (program->section_count == 0 || reader->bytes.failed)
        return;
    type += strspn(type, ": ");

    const char *name = type + strcspn(type, " \t\n");
    const char *end = name + strcspn(name, "\n");
    const char *sign = end;
    while (sign > name && !text_starts(sign, "+0x") && !text_starts(sign, "-0x"))
        sign--;

    uint64_t hash = memmem(type, (size_t)(name - type), "GOT", strlen("GOT")) != NULL;
    for (const char *at = name; at < (sign > name ? sign : end); at++)
        hash = fnv_byte(hash, (uint8_t)*at);

    struct section section = program->sections[program->section_count - 1];
    section.bytes = (uint8_t *)reader->bytes.data + section.file_offset;
    relocate(&section, address - section.address,
             text_starts(type, "R_X86_64_64")   ? RELOCATION_ABSOLUTE_64
             : text_starts(type, "R_X86_64_32") ? RELOCATION_ABSOLUTE_32
                                                : RELOCATION_RELATIVE_32,
             program_place_outsider(hash) + (sign > name ? strtoull(sign, NULL, 16) : 0));
}

bool disassembly_read(const char *text, const char *arch, struct program *program,
                      probed_error *error)
{
    struct reader reader = {
        .program = program, .heading.kind = LINE_BREAK, .is_aarch64 = text_equal(arch, "aarch64")};
    unsigned number = 1;
    bool ok = true;

    program->arch = arch;
    for (const char *at = text; ok && *at; at = listing_next_line(at), number++) {
        struct listing_line line = listing_line_parse(at);
        bool is_code = line.kind == LINE_INSTRUCTION && reader.heading.kind != LINE_DATA;

        if (line.kind >= LINE_BREAK && line.kind <= LINE_DATA)
            reader.heading = line;
        else if (is_code && line.byte_count > 0)
            ok = add_bytes(&reader, &line, number, error);
        else if (is_code && line.has_address && line.address == reader.next_address)
            ok = FAIL(error, PROBED_ERROR_BAD_PARAMS, "line %u: the listing has no bytes for it",
                      number);
        if (ok && line.relocation)
            apply_relocation(&reader, line.relocation);
    }
    program->storage = reader.bytes.data;
    for (size_t i = 0; ok && !reader.bytes.failed && i < program->section_count; i++)
        program->sections[i].bytes = (uint8_t *)program->storage + program->sections[i].file_offset;
    return ok && (!reader.bytes.failed || FAIL_MEMORY(error)) && program_finish(program, error);
}

static size_t trim_end(const char *text, size_t length)
{
    while (length > 0 && isblank((unsigned char)text[length - 1]))
        length--;
    return length;
}

/* A target is an address, which a name in angle brackets follows unless perf has cut it off. */
static void write_instruction(FILE *out, struct listing_line line, unsigned run)
{
    while (text_starts(line.text, "data16 ")) { /* which pads a no-op, and as refuses */
        line.text += strlen("data16 ");
        line.length -= strlen("data16 ");
    }

    const char *text = line.text;
    const char *comment = memmem(text, line.length, " # ", 3);
    const char *rest = comment ? comment : line.relocation;
    size_t length = rest && rest >= text ? (size_t)(rest - text) : line.length;
    const char *name = memmem(text, length, " <", 2);
    size_t end = trim_end(text, name ? (size_t)(name - text) : length);
    size_t start = end;

    while (start > 0 && !strchr(" \t,", text[start - 1]))
        start--;

    char *parsed;
    uint64_t target = strtoull(text + start, &parsed, 16);
    bool is_bare = statement_is_branch(text) && (line.is_from_perf || line.is_certain);
    if (start > 0 && start < end && parsed == text + end && (name || is_bare))
        fprintf(out, "%.*s" ADDRESS_LABEL "%u_%" PRIx64, (int)start, text, run, target);
    else
        fprintf(out, "%.*s", (int)length, text);
}

/* perf sets its instructions in a column of their own, and source code in any other. */
static size_t find_perf_column(const char *text)
{
    for (const char *at = text; *at; at = listing_next_line(at)) {
        struct listing_line line = listing_line_parse(at);

        if (line.kind == LINE_INSTRUCTION && line.has_percent)
            return line.column;
    }
    return 0;
}

char *disassembly_to_assembly(const char *text)
{
    size_t column = find_perf_column(text);
    char *assembly = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&assembly, &size);
    bool has_code = false;
    bool is_objdumps = false; /* whole, so that any other line is source code */
    unsigned run = 0;

    for (const char *at = text; out && *at; at = listing_next_line(at), fputc('\n', out)) {
        struct listing_line line = listing_line_parse(at);
        bool is_source =
            line.is_from_perf && !line.has_address && !line.has_percent && line.column != column;

        run += line.kind == LINE_BREAK;
        is_objdumps |= line.kind == LINE_FORMAT;
        if (line.kind == LINE_FUNCTION && !memchr(line.text, '"', line.length))
            fprintf(out, "\"%.*s\":", (int)line.length, line.text);
        if (line.kind == LINE_OTHER && !is_objdumps && (has_code || column == 0))
            fprintf(out, "%.*s", (int)line.length, line.text);
        if (line.kind != LINE_INSTRUCTION || is_source)
            continue;
        if (line.has_address)
            fprintf(out, ADDRESS_LABEL "%u_%" PRIx64 ": ", run, line.address);
        if (line.has_address && !line.is_certain && !line.is_from_perf &&
            strspn(at, " \t0123456789") == strcspn(at, ":")) /* it may be a numbered label */
            fprintf(out, "%" PRIx64 ": ", line.address & 0xfffff);
        write_instruction(out, line, run);
        has_code = true;
    }
    if (out && fclose(out) != 0) {
        free(assembly);
        return NULL;
    }
    return assembly;
}

uint64_t disassembly_address(const struct program *program, const struct section *section,
                             uint64_t offset)
{
    const struct symbol *label =
        program_label_at(program, (size_t)(section - program->sections), offset, ADDRESS_LABEL);

    return label ? strtoull(strrchr(label->name, '_') + 1, NULL, 16) : offset;
}
