#include "client/probectl/program/elf.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/probectl/program/debug.h"
#include "client/probectl/program/relocate.h"
#include "lib/base/text.h"

#define NO_SECTION UINT32_MAX

/* The table of functions in .eh_frame_hdr, in the one encoding that linkers use. */
static const uint8_t FRAME_TABLE_HEAD[] = {1, 0x1b, 0x03, 0x3b};
enum { FRAME_TABLE_AT = 12, FRAME_ENTRY_BYTES = 8 };

/* A symbol's slot in the global offset table is not the symbol. */
enum { GOT_DISTANCE = 0x4000000 };

struct reader {
    struct program *program;
    Elf *elf;
    GElf_Addr bias;
    bool is_object;
    size_t header_count;
    uint32_t *sections; /* ours, for each header */
};

static bool fail_damaged(const char *what, probed_error *error)
{
    return FAIL(error, PROBED_ERROR_DAMAGED, "this ELF file is truncated or damaged: %s", what);
}

/* libelf would take a file whose section headers are cut off for one that has none. */
static bool check_header(int fd, struct program *program, probed_error *error)
{
    struct stat status;
    Elf64_Ehdr header;

    if (fstat(fd, &status) != 0 || pread(fd, &header, sizeof header, 0) != sizeof header)
        return fail_damaged("its header is cut short", error);
    if ((size_t)status.st_size > BINARY_SIZE_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "a binary can be at most %zu GiB",
                    BINARY_SIZE_MAX / MIB / KIB);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "this ELF file is for another architecture than x86-64 or AArch64");
    if (header.e_type != ET_REL && header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "this ELF file is no object file, executable or library");
    if (header.e_shoff == 0)
        return FAIL(error, PROBED_ERROR_DAMAGED, "this ELF file has no section headers");
    program->arch = header.e_machine == EM_X86_64 ? "x86_64" : "aarch64";
    return (header.e_shoff < (size_t)status.st_size &&
            (size_t)status.st_size - header.e_shoff >=
                size_max(1, header.e_shnum) * sizeof(Elf64_Shdr)) ||
           fail_damaged("it ends before its section headers", error);
}

static bool is_named(Elf *elf, const GElf_Shdr *header, const char *prefix)
{
    size_t names = 0;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;

    return name && text_starts(name, prefix);
}

static bool read_sections(struct reader *reader, probed_error *error)
{
    struct program *program = reader->program;
    bool has_code = false;
    bool is_lto = false;
    GElf_Shdr header;

    for (size_t i = 0; i < reader->header_count; i++) {
        Elf_Scn *scn = elf_getscn(reader->elf, i);

        reader->sections[i] = NO_SECTION;
        if (!gelf_getshdr(scn, &header))
            return fail_damaged(elf_errmsg(-1), error);
        is_lto |= is_named(reader->elf, &header, ".gnu.lto_");

        /* A linkage table's indirect jumps would look like those of a switch, and so like loops. */
        if (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_EXECINSTR) ||
            is_named(reader->elf, &header, ".plt"))
            continue;
        has_code |= header.sh_size > 0;

        const Elf_Data *data = elf_getdata(scn, NULL);
        if (header.sh_size > 0 && (!data || !data->d_buf || data->d_size != header.sh_size))
            return fail_damaged("a section of code lies outside it", error);
        reader->sections[i] = (uint32_t)program->section_count;
        program_add_section(program,
                            (struct section){data ? data->d_buf : NULL, header.sh_size,
                                             reader->is_object ? 0 : header.sh_addr,
                                             header.sh_offset, header.sh_addr + reader->bias});
        if (program->section_count == reader->sections[i])
            return FAIL_MEMORY(error);
    }
    return has_code || !is_lto ||
           FAIL(error, PROBED_ERROR_DAMAGED, "it has no machine code; compile it without -flto");
}

static const struct section *section_of(const struct reader *reader, size_t index)
{
    return index < reader->header_count && reader->sections[index] != NO_SECTION
               ? &reader->program->sections[reader->sections[index]]
               : NULL;
}

/* These may be from a separate file of debug information. */
static void read_symbols(const struct reader *reader)
{
    struct program *program = reader->program;
    int count = dwfl_module_getsymtab(program->debug->module);

    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word index;
        const char *name = dwfl_module_getsym_info(program->debug->module, i, &symbol, &address,
                                                   &index, NULL, NULL);
        const struct section *section = name ? section_of(reader, index) : NULL;

        if (name && reader->is_object && !section && index != SHN_UNDEF &&
            text_starts(name, "probed_"))
            program_add_outsider(program, name, false);
        if (!section || !*name || address - section->debug_address > section->size ||
            GELF_ST_TYPE(symbol.st_info) == STT_SECTION)
            continue;

        unsigned type = GELF_ST_TYPE(symbol.st_info);
        program_add_symbol(program, name,
                           (struct symbol){.section = reader->sections[index],
                                           .offset = address - section->debug_address,
                                           .size = symbol.st_size,
                                           .is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
                                           .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
    }
}

/* Even a stripped binary says where its functions start, so that exceptions can unwind them. */
static void read_frame_table(struct program *program, const Elf_Data *data, uint64_t address)
{
    const uint8_t *bytes = data ? data->d_buf : NULL;
    uint32_t section = 0;

    if (!bytes || data->d_size < FRAME_TABLE_AT ||
        memcmp(bytes, FRAME_TABLE_HEAD, sizeof FRAME_TABLE_HEAD) != 0)
        return;
    for (size_t at = FRAME_TABLE_AT; at + FRAME_ENTRY_BYTES <= data->d_size;
         at += FRAME_ENTRY_BYTES) {
        const struct section *sections = program->sections;
        int32_t distance;

        memcpy(&distance, bytes + at, sizeof distance);

        uint64_t start = address + (uint64_t)distance;
        while (section < program->section_count &&
               start >= sections[section].address + sections[section].size)
            section++;
        if (section < program->section_count && start >= sections[section].address)
            program_add_symbol(program, NULL,
                               (struct symbol){.section = section,
                                               .offset = start - sections[section].address,
                                               .is_function = true});
    }
}

static enum relocation classify(const struct program *program, unsigned type)
{
    if (text_equal(program->arch, "aarch64"))
        return type == R_AARCH64_JUMP26     ? RELOCATION_BRANCH_26
               : type == R_AARCH64_CONDBR19 ? RELOCATION_BRANCH_19
               : type == R_AARCH64_TSTBR14  ? RELOCATION_BRANCH_14
                                            : RELOCATION_NONE;
    switch (type) {
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return RELOCATION_RELATIVE_32;
    case R_X86_64_32:
    case R_X86_64_32S:
        return RELOCATION_ABSOLUTE_32;
    default:
        return type == R_X86_64_64 ? RELOCATION_ABSOLUTE_64 : RELOCATION_NONE;
    }
}

static void apply_relocations(const struct reader *reader, Elf_Scn *scn, const GElf_Shdr *header)
{
    const struct section *section = section_of(reader, header->sh_info);
    Elf_Scn *table = elf_getscn(reader->elf, header->sh_link);
    GElf_Shdr table_header;
    GElf_Rela entry;
    GElf_Sym symbol;

    if (!section || !gelf_getshdr(table, &table_header))
        return;
    for (int i = 0; gelf_getrela(elf_getdata(scn, NULL), i, &entry); i++) {
        size_t number = GELF_R_SYM(entry.r_info);
        unsigned type = (unsigned)GELF_R_TYPE(entry.r_info);
        enum relocation kind = classify(reader->program, type);

        if (!gelf_getsym(elf_getdata(table, NULL), (int)number, &symbol))
            continue;

        const struct section *home = section_of(reader, symbol.st_shndx);
        const char *name = elf_strptr(reader->elf, table_header.sh_link, symbol.st_name);
        bool is_defined = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE;
        uint64_t target = home         ? home->debug_address + symbol.st_value
                          : is_defined ? program_place_outsider(symbol.st_shndx) + symbol.st_value
                                       : program_place_outsider(reader->header_count + number);
        if (kind == RELOCATION_RELATIVE_32 && type != R_X86_64_PC32 && type != R_X86_64_PLT32)
            target += GOT_DISTANCE;
        if (name && !is_defined && kind >= RELOCATION_ABSOLUTE_32)
            program_add_outsider(reader->program, name, true);
        relocate(section, entry.r_offset, kind, target + (uint64_t)entry.r_addend);
    }
}

static void read_tables(const struct reader *reader)
{
    GElf_Shdr header;
    size_t names = 0;

    elf_getshdrstrndx(reader->elf, &names);
    for (Elf_Scn *scn = NULL;
         (scn = elf_nextscn(reader->elf, scn)) && gelf_getshdr(scn, &header);) {
        const char *name = elf_strptr(reader->elf, names, header.sh_name);

        if (reader->is_object && header.sh_type == SHT_RELA)
            apply_relocations(reader, scn, &header);
        if (!reader->is_object && name && text_equal(name, ".eh_frame_hdr"))
            read_frame_table(reader->program, elf_getdata(scn, NULL), header.sh_addr);
    }
}

static bool open_session(struct debug *debug, int fd, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

    unsetenv("DEBUGINFOD_URLS"); /* or elfutils would tell a server which binaries we read */
    debug->session = copy >= 0 ? dwfl_begin(&callbacks) : NULL;
    debug->module = debug->session ? dwfl_report_offline(debug->session, "", path, copy) : NULL;
    if (!debug->module && copy >= 0)
        close(copy);
    return debug->module && dwfl_report_end(debug->session, NULL, NULL) == 0;
}

bool elf_read(struct program *program, int fd, const char *path, probed_error *error)
{
    struct reader reader = {.program = program};
    GElf_Ehdr header;

    if (!check_header(fd, program, error))
        return false;
    if (!(program->debug = calloc(1, sizeof *program->debug)))
        return FAIL_MEMORY(error);
    if (!open_session(program->debug, fd, path) ||
        !(reader.elf = dwfl_module_getelf(program->debug->module, &reader.bias)))
        return fail_damaged(dwfl_errmsg(-1), error);
    if (!gelf_getehdr(reader.elf, &header) || elf_getshdrnum(reader.elf, &reader.header_count) != 0)
        return fail_damaged(elf_errmsg(-1), error);
    reader.is_object = header.e_type == ET_REL;
    reader.sections = calloc(reader.header_count + 1, sizeof *reader.sections);

    bool ok = (reader.sections || FAIL_MEMORY(error)) && read_sections(&reader, error);
    if (ok) {
        read_symbols(&reader);
        read_tables(&reader);
    }
    free(reader.sections);
    return ok && program_finish(program, error);
}

void elf_close(struct debug *debug)
{
    if (!debug)
        return;
    dwfl_end(debug->session);
    writer_free(&debug->ranges);
    free(debug);
}
