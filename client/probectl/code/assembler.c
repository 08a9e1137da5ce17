#include "client/probectl/code/assembler.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "client/probectl/code/registers.h"
#include "client/probectl/format.h"
#include "client/probectl/load.h"
#include "client/probectl/program/elf.h"
#include "client/probectl/program/mach_o.h"
#include "client/probectl/program/tool.h"
#include "lib/base/text.h"

/* Statements that give away what GNU as has failed on. */
static const struct {
    const char *name;
    const char *globs[12];
} dialects[] = {
    {"NASM's macros and directives are",
     {"%rep *", "%*define *", "%*macro *", "%assign *", "%if*", "%include *", "times *",
      "section .*", "global *", "bits 64", "default rel", "*[[]rel *"}},
    {".NET's listings are",
     {"G_M[0-9]*_IG[0-9]*", "*[gb]word ptr*", "L[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"}},
    {"MASM's directives are", {"* SEGMENT", "PUBLIC*", "EXTRN*", "INCLUDELIB *", ".code"}},
    {"Go's assembly is", {"TEXT*(SB)*", "MOVQ*[A-D]X*", "ADDQ*[A-D]X*"}},
    {"the directives of macOS and Windows are", {".section*__TEXT,*", "*@feat.00*", ".seh_proc*"}},
    {"LLVM's IR is", {"target triple *", "define *@*"}},
};

static bool fail_on_dialect(struct source_text source, probed_error *error)
{
    for (size_t i = source.first; i < source.end; i++) {
        const struct statement *statement = &source.statements->each[i];

        if (fnmatch("push*[% \t]e[a-ds][xip]", statement->text, 0) == 0)
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "line %u: this is 32-bit code, and only 64-bit code is supported",
                        statement->line);
        for (size_t row = 0; row < COUNT(dialects); row++)
            for (size_t glob = 0; glob < COUNT(dialects->globs) && dialects[row].globs[glob];
                 glob++)
                if (fnmatch(dialects[row].globs[glob], statement->text, 0) == 0)
                    return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                                "line %u: %s not supported; pass the object file, or the machine "
                                "code with --hex",
                                statement->line, dialects[row].name);
    }
    return true;
}

/* The assembler's message may not say which statement of a line it means. */
static struct text quote_semicolons(struct source_text source, unsigned long line)
{
    struct text quoted = {""};

    for (const struct statement *each = source.statements->each + source.first;
         each < source.statements->each + source.end; each++)
        if (each->line == line && each->after_semicolon)
            text_append(quoted.chars, sizeof quoted.chars / 4, "; %s", each->text);
    return *quoted.chars ? format("; if \"%s\" is a comment, start it with '#'", quoted.chars)
                         : quoted;
}

/* The assembler takes such a word for a variable, and complains only of what follows from that. */
static struct text name_mistyped_register(struct source_text source, unsigned long line)
{
    for (const struct statement *each = source.statements->each + source.first;
         each < source.statements->each + source.end; each++) {
        for (const char *at = statement_operands(each->text); each->line == line && *at;
             at += size_max(1, symbol_length(at))) {
            struct text word = format("%.*s", (int)symbol_length(at), at);

            if (register_is_near(word.chars) && !register_is_named(at, symbol_length(at)))
                return format("; \"%.16s\" is no register", word.chars);
        }
    }
    return format("%s", "");
}

/* The first error, as "line 3: no such instruction". */
static bool fail_with_message(struct source_text source, FILE *messages, probed_error *error)
{
    char line[KIB];
    const char *message = NULL;

    while (!message && fgets(line, sizeof line, messages))
        message = strstr(line, "rror: ");
    if (!fail_on_dialect(source, error) || !message)
        return false;
    message += strlen("rror: ");

    int length = (int)size_min(120, strcspn(message, "\n"));
    if (!text_starts(line, SOURCE_NAME ":"))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "as: %.*s", length, message);

    unsigned long number = strtoul(line + sizeof SOURCE_NAME, NULL, 10);
    return FAIL(error, PROBED_ERROR_BAD_PARAMS, "line %lu: %.*s%s%s", number, length, message,
                name_mistyped_register(source, number).chars,
                quote_semicolons(source, number).chars);
}

/* A macro can spell .incbin from pieces, so then the assembler must be unable to open files. */
static bool may_read_files(struct source_text source)
{
    for (size_t i = source.first; i < source.end; i++) {
        const char *text = source.statements->each[i].text;

        if (strcasestr(text, ".macro") || strcasestr(text, ".irp") || strcasestr(text, ".irep") ||
            strcasestr(text, ".mri") || strcasestr(text, "incbin") || strcasestr(text, ".include"))
            return true;
    }
    return false;
}

static bool run(const char *arch, struct source_text source, struct tool *tool, probed_error *error)
{
    struct text name =
        text_equal(arch, PROBED_ARCH) ? format("as") : format("%s-linux-gnu-as", arch);

    /* By default an AArch64 assembler refuses most extensions. */
    const char *words[] = {name.chars,
                           "-o",
                           "/dev/fd/1",
                           "-",
                           source.is_x86 ? NULL : "-march=armv8.6-a+sve+crypto+sha3+fp16",
                           NULL};

    tool->opens_one_file = may_read_files(source);
    if (tool_run(tool, words, error))
        return true;
    if (error->code == PROBED_ERROR_UNAVAILABLE)
        return FAIL(error, error->code,
                    "cannot run %s; install binutils, or give machine code with --hex", name.chars);
    return error->code == PROBED_ERROR_BAD_PARAMS &&
           fail_with_message(source, tool->messages, error);
}

static bool read_object(FILE *object, struct program *program, probed_error *error)
{
    struct writer bytes = {0};
    char magic[4];

    if (!mach_o_is_object(magic, fread(magic, 1, sizeof magic, object)))
        return elf_read(program, fileno(object), "", error);
    rewind(object);

    bool ok = load_stream(object, BINARY_SIZE_MAX, &bytes, error);
    program->storage = bytes.data;
    return ok && mach_o_read(program, program->storage, bytes.size, error);
}

size_t assembler_label_index(struct source_text source, const char *name, const char *prefix)
{
    size_t index =
        name && text_starts(name, prefix) ? strtoul(name + strlen(prefix), NULL, 10) : SIZE_MAX;

    return index >= source.first && index < source.end ? index : SIZE_MAX;
}

static bool name_functions(struct source_text source, struct program *program, probed_error *error)
{
    for (size_t i = 0; i < program->symbol_count; i++) {
        struct symbol *symbol = &program->symbols[i];
        size_t index = assembler_label_index(source, symbol->name, FUNCTION_LABEL);

        if (index == SIZE_MAX)
            continue;
        free(symbol->name);
        symbol->name = strdup(source.statements->each[index].text);
        program->has_functions = symbol->is_function = true;
    }
    return program_finish(program, error);
}

/* The first instruction that names it. If `alone`, as a whole operand. */
static const struct statement *find_use(struct source_text source, const char *name, bool alone)
{
    for (size_t i = source.first; i < source.end; i++) {
        const struct statement *statement = &source.statements->each[i];
        const char *operand = statement_operands(statement->text);

        while (statement->kind == STATEMENT_INSTRUCTION && *operand) {
            size_t length = symbol_length(operand);

            if (length == strlen(name) && text_starts(operand, name) && operand[-1] != '%' &&
                (!alone || strchr(",", *statement_operands(operand))))
                return statement;
            operand += alone ? strcspn(operand, ",") : size_max(1, length);
            operand += strspn(operand, ", \t");
        }
    }
    return NULL;
}

/* The assembler takes any unknown word for a variable in memory. */
static bool check_outsiders(struct source_text source, const struct program *program,
                            probed_error *error)
{
    /* A compiler makes no slips, and its files are too long to search for each symbol. */
    enum { CHECKED_MAX = 64 };
    bool is_intel = source_is_intel(source);

    for (size_t i = 0; i < program->outsider_count; i++) {
        const struct outsider *outsider = &program->outsiders[i];
        size_t index = assembler_label_index(source, outsider->name, CODE_LABEL);
        const struct statement *use = NULL;

        if (index != SIZE_MAX)
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "line %u: an instruction is in a section that is not executable",
                        source.statements->each[index].line);
        if (!outsider->is_undefined || program->has_functions || i >= CHECKED_MAX)
            continue;
        if (register_is_near(outsider->name))
            use = find_use(source, outsider->name, false);
        else if (is_intel)
            use = find_use(source, outsider->name, true);
        if (use)
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        is_intel ? "line %u: \"%.64s\" is no register; for a variable, write it as "
                                   "in [rip+name]"
                                 : "line %u: \"%.64s\" is no register; in AT&T syntax, each starts "
                                   "with %%",
                        use->line, outsider->name);
    }
    return true;
}

bool assembler_run(const char *arch, struct source_text source, struct program *program,
                   probed_error *error)
{
    struct tool tool;

    if (!tool_open(&tool, error))
        return false;

    bool ok = source_write(tool.input, source, error) && run(arch, source, &tool, error) &&
              read_object(tool.output, program, error) && name_functions(source, program, error) &&
              check_outsiders(source, program, error);
    tool_close(&tool);
    return ok;
}
