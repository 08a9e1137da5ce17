#include "client/probectl/program/mach_o.h"

#include "client/probectl/program/relocate.h"
#include "lib/base/text.h"

#define MAGIC "\xcf\xfa\xed\xfe"

enum {
    CPU_ARM64 = 0x0100000c,
    COMMAND_SYMBOLS = 2,
    COMMAND_SEGMENT = 0x19,
    HAS_INSTRUCTIONS = 0x400
};
enum {
    HEADER_BYTES = 32,
    SEGMENT_BYTES = 72,
    SECTION_BYTES = 80,
    SYMBOL_BYTES = 16,
    ENTRY_BYTES = 8
};
enum { SECTIONS_MAX = 255, EXTERNAL = 1, IN_SECTION = 0xe, TYPE_BITS = 0xee, TYPE_BRANCH = 2 };

struct reader {
    struct program *program;
    uint8_t *bytes;
    size_t size;
    size_t headers[SECTIONS_MAX + 1]; /* where each section's is, by its number from 1 */
    uint32_t ours[SECTIONS_MAX + 1];  /* plus 1, or 0 if it has no code */
    size_t section_count, symbols, symbol_count, strings;
    bool is_damaged;
};

static uint64_t field(struct reader *reader, size_t at, size_t bytes)
{
    uint64_t value = 0;

    reader->is_damaged |= at > reader->size || bytes > reader->size - at;
    if (!reader->is_damaged)
        memcpy(&value, reader->bytes + at, bytes);
    return value;
}

static bool is_text(struct reader *reader, size_t at)
{
    uint64_t name = field(reader, at, sizeof name);

    return memcmp(&name, "__text", sizeof "__text") == 0;
}

static void read_section(struct reader *reader, size_t at)
{
    uint64_t size = field(reader, at + 40, 8);
    uint64_t offset = field(reader, at + 48, 4);
    size_t number = ++reader->section_count;

    reader->headers[number] = at;
    if (!(field(reader, at + 64, 4) & HAS_INSTRUCTIONS) && !is_text(reader, at))
        return;
    reader->is_damaged |= offset > reader->size || size > reader->size - offset;
    if (reader->is_damaged)
        return;
    program_add_section(reader->program, (struct section){reader->bytes + offset, size, 0, offset,
                                                          field(reader, at + 32, 8)});
    reader->ours[number] = (uint32_t)reader->program->section_count;
}

static void read_commands(struct reader *reader)
{
    size_t at = HEADER_BYTES;

    for (uint64_t left = field(reader, 16, 4); left > 0 && !reader->is_damaged; left--) {
        uint64_t command = field(reader, at, 4);
        uint64_t count = command == COMMAND_SEGMENT ? field(reader, at + 64, 4) : 0;

        for (size_t i = 0; i < count && reader->section_count < SECTIONS_MAX; i++)
            read_section(reader, at + SEGMENT_BYTES + i * SECTION_BYTES);
        if (command == COMMAND_SYMBOLS) {
            reader->symbols = field(reader, at + 8, 4);
            reader->symbol_count = field(reader, at + 12, 4);
            reader->strings = field(reader, at + 16, 4);
        }
        at += size_max(8, field(reader, at + 4, 4));
    }
}

static void read_symbol(struct reader *reader, size_t at)
{
    size_t name_at = reader->strings + field(reader, at, 4);
    uint64_t type = field(reader, at + 4, 1);
    uint32_t ours = reader->ours[field(reader, at + 5, 1)];

    reader->is_damaged |=
        name_at >= reader->size || !memchr(reader->bytes + name_at, 0, reader->size - name_at);
    if (reader->is_damaged || (type & TYPE_BITS) != IN_SECTION)
        return;

    const char *name = (const char *)reader->bytes + name_at;
    const struct section *section = ours ? &reader->program->sections[ours - 1] : NULL;
    uint64_t offset = section ? field(reader, at + 8, 8) - section->debug_address : 0;
    if (!section && text_starts(name, "probed_"))
        program_add_outsider(reader->program, name, false);
    else if (section && offset <= section->size)
        program_add_symbol(
            reader->program, name + (*name == '_'),
            (struct symbol){.section = ours - 1, .offset = offset, .is_function = type & EXTERNAL});
}

/* On x86-64 the addend is in the field, and counts from the field's end. */
static void apply_relocation(struct reader *reader, const struct section *section, size_t at)
{
    uint64_t offset = field(reader, at, 4);
    uint64_t bits = field(reader, at + 4, 4);
    size_t symbol = reader->symbols + (bits & 0xffffff) * SYMBOL_BYTES;

    if ((bits >> 24 & 15) != 13) /* relative, of four bytes, and to a symbol */
        return;

    uint64_t target = reader->ours[field(reader, symbol + 5, 1)]
                          ? field(reader, symbol + 8, 8)
                          : program_place_outsider(bits & 0xffffff);
    uint64_t addend = (uint64_t)(int32_t)field(reader, section->file_offset + offset, 4);
    if (!text_equal(reader->program->arch, "aarch64"))
        relocate(section, offset, RELOCATION_RELATIVE_32, target + addend - sizeof(int32_t));
    else if (bits >> 28 == TYPE_BRANCH)
        relocate(section, offset, RELOCATION_BRANCH_26, target);
}

bool mach_o_is_object(const void *bytes, size_t size)
{
    return size >= strlen(MAGIC) && memcmp(bytes, MAGIC, strlen(MAGIC)) == 0;
}

bool mach_o_read(struct program *program, uint8_t *bytes, size_t size, probed_error *error)
{
    struct reader reader = {.program = program, .size = size};

    reader.bytes = bytes;
    program->arch = field(&reader, 4, 4) == CPU_ARM64 ? "aarch64" : "x86_64";
    read_commands(&reader);
    for (size_t i = 0; i < reader.symbol_count && !reader.is_damaged; i++)
        read_symbol(&reader, reader.symbols + i * SYMBOL_BYTES);
    for (size_t number = 1; number <= reader.section_count; number++) {
        size_t first = field(&reader, reader.headers[number] + 56, 4);
        size_t count = reader.ours[number] ? field(&reader, reader.headers[number] + 60, 4) : 0;

        for (size_t i = 0; i < count && !reader.is_damaged; i++)
            apply_relocation(&reader, &program->sections[reader.ours[number] - 1],
                             first + i * ENTRY_BYTES);
    }
    return (!reader.is_damaged ||
            FAIL(error, PROBED_ERROR_DAMAGED, "the assembler's output is damaged")) &&
           program_finish(program, error);
}
