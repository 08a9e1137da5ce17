#include "client/probectl/code/source_file.h"

#include <ctype.h>

#include "lib/base/text.h"

#define IS_ANY(text, words) statement_is_any(text, words, COUNT(words))

/* They pad the code, describe it, or need the rest of the file that it was cut from. */
static const char *const left_out[] = {
    ".addrsig*",    ".align", ".balign*",  ".build_version",
    ".cfi_*",       ".def",   ".end",      ".endef",
    ".ident",       ".loh",   ".p2align*", ".prefalign",
    ".scl",         ".seh_*", ".size",     ".subsections_via_symbols",
    ".variant_pcs", "npad"};

static const char *const sections[] = {".text",        ".data",       ".bss",     ".section",
                                       ".pushsection", ".popsection", ".previous"};
static const char *const repeats[] = {".macro", ".rept", ".irp", ".irpc"};
static const char *const repeat_ends[] = {".endm", ".endr"};
static const char *const data[] = {".ascii*", ".asciz",  ".base64", ".byte", ".double", ".float",
                                   ".hword",  ".int",    ".long",   ".octa", ".quad",   ".short",
                                   ".space",  ".string", ".value",  ".word", ".xword",  ".zero"};
static const char *const sizes[] = {"byte",  "word",    "dword",   "qword",  "tbyte",
                                    "oword", "xmmword", "ymmword", "zmmword"};

static const struct {
    const char *word, *why;
} refused[] = {
    {".include", "reads another file, which is not allowed; pass the object file"},
    {".incbin", "reads another file, which is not allowed; pass the object file"},
    {".code16*", "is not for 64-bit code"},
    {".code32", "is not for 64-bit code"},
};

struct source_writer {
    FILE *out;
    struct source_text source;
    unsigned line;  /* that the assembler takes the next one to be */
    unsigned depth; /* of macros */
    bool is_intel, has_sections, has_files, section_is_new;
    bool has_directories, has_file_zero;
};

static bool has_att_operand(const char *text)
{
    for (const char *at = text; (at = strpbrk(at, "%$'")); at++) {
        if (*at == '\'' && at[1])
            at++;
        else if (*at == '%' ? isalpha((unsigned char)at[1])
                            : at > text && isblank((unsigned char)at[-1]) &&
                                  !memchr(at, '@', symbol_length(at)))
            return true;
    }
    return false;
}

bool source_is_intel(struct source_text source)
{
    for (size_t i = source.first; source.is_x86 && i < source.end; i++) {
        const struct statement *statement = &source.statements->each[i];

        if (statement->kind == STATEMENT_DIRECTIVE &&
            statement_is(statement->text, ".intel_syntax"))
            return true;
        if (statement->kind == STATEMENT_INSTRUCTION && has_att_operand(statement->text))
            return false;
    }
    return source.is_x86;
}

static void start_line(struct source_writer *writer, unsigned line)
{
    if (writer->line != line)
        fprintf(writer->out, "# %u \"" SOURCE_NAME "\"\n", line);
    writer->line = line + 1;
}

/* As MSVC's "$LL4@total", "__real@3f800000" and "?f@@YAXXZ". */
static bool is_microsoft_name(const char *word, size_t length)
{
    return memchr(word, '@', length) &&
           (text_starts(word, "$L") || *word == '?' || text_starts(word, "__real@") ||
            text_starts(word, "__xmm@") || text_starts(word, "__ymm@"));
}

static bool has_hex_suffix(const char *word, size_t length)
{
    return isdigit((unsigned char)*word) && tolower(word[length - 1]) == 'h' &&
           strspn(word, "0123456789abcdefABCDEF") == length - 1;
}

/* Spells as GNU as does what other tools spell otherwise. Each word keeps its meaning. */
static void write_words(const struct source_writer *writer, const char *text)
{
    for (size_t length; *text; text += length) {
        length = size_max(1, symbol_length(text));
        if (text_starts(text, "::")) {
            fputs("__", writer->out);
            length = 2;
        } else if (is_microsoft_name(text, length)) {
            for (size_t i = 0; i < length; i++)
                fputc(isalnum((unsigned char)text[i]) ? text[i] : '_', writer->out);
        } else if (writer->is_intel && has_hex_suffix(text, length)) {
            fprintf(writer->out, "0x%.*s", (int)length - 1, text);
        } else {
            fwrite(text, 1, length, writer->out);
        }

        /* NASM has no "ptr", and without one the assembler would add the size to the address. */
        if (writer->is_intel && isalpha((unsigned char)*text) && *statement_operands(text) == '[' &&
            IS_ANY(text, sizes))
            fputs(" ptr", writer->out);
    }
}

static bool names_signature(const char *operands)
{
    const char *bracket = strpbrk(operands, "(<");

    return bracket && bracket > operands && *operands != '*' && !strchr("%,", bracket[1]);
}

static void write_instruction(const struct source_writer *writer, const char *text)
{
    if (statement_is_branch(text) && names_signature(statement_operands(text)))
        fprintf(writer->out, "%.*s probed_elsewhere", (int)symbol_length(text), text);
    else if (strpbrk(text, "\"'"))
        fputs(text, writer->out);
    else
        write_words(writer, text);
}

/* Whether an instruction other than a branch names it, or whether a branch does. */
static bool is_used(struct source_text source, const char *label, bool by_branch)
{
    size_t length = strlen(label);

    for (size_t i = source.first; i < source.end; i++) {
        const struct statement *each = &source.statements->each[i];
        const char *at = each->kind == STATEMENT_INSTRUCTION ? strstr(each->text, label) : NULL;

        if (at && at > each->text && !isalnum((unsigned char)at[-1]) &&
            symbol_length(at) == length &&
            by_branch == (statement_is_branch(each->text) && at == statement_operands(each->text) &&
                          !at[length]))
            return true;
    }
    return false;
}

/*
 * Compiler Explorer leaves out the directives that put constants in another section. Returns how
 * many statements from a label on are such a constant. Bytes under any other label are code.
 */
static size_t count_constant(const struct source_writer *writer, size_t index)
{
    struct source_text source = writer->source;
    const struct statement *label = &source.statements->each[index];
    size_t count = 1;

    while (index + count < source.end && label[count].kind == STATEMENT_DIRECTIVE &&
           IS_ANY(label[count].text, data))
        count++;
    if (writer->has_sections || count == 1 || isdigit((unsigned char)*label->text))
        return 0;
    if (text_starts(label->text, ".LC") || text_starts(label->text, ".L.") ||
        text_starts(label->text, ".L__") || label->kind == STATEMENT_FUNCTION)
        return count;
    return (statement_is(label[1].text, ".byte") ? is_used(source, label->text, false)
                                                 : !is_used(source, label->text, true))
               ? count
               : 0;
}

static bool is_left_out(const struct source_writer *writer, const char *text)
{
    return IS_ANY(text, left_out) ||
           (!writer->has_files && (statement_is(text, ".loc") || statement_is(text, ".file")));
}

static void write_statement(struct source_writer *writer, size_t index)
{
    const struct statement *statement = &writer->source.statements->each[index];
    const char *text = statement->text;
    bool is_directive = statement->kind == STATEMENT_DIRECTIVE;

    if (writer->section_is_new && writer->depth == 0 && statement->kind == STATEMENT_INSTRUCTION) {
        start_line(writer, statement->line);
        fprintf(writer->out, CODE_LABEL "%zu:\n", index);
        writer->section_is_new = false;
    }
    start_line(writer, statement->line);
    if (is_directive) {
        fputs(text, writer->out);
        writer->section_is_new |= IS_ANY(text, sections);
        writer->depth += IS_ANY(text, repeats);
        writer->depth -= writer->depth > 0 && IS_ANY(text, repeat_ends);
        writer->is_intel = statement_is(text, ".intel_syntax") ||
                           (writer->is_intel && !statement_is(text, ".att_syntax"));
    } else if (statement->kind == STATEMENT_INSTRUCTION) {
        write_instruction(writer, text);
    } else if (statement->kind == STATEMENT_LABEL) {
        write_words(writer, text);
        fputc(':', writer->out);
    } else {
        fprintf(writer->out,
                "%s%zu:", statement->kind == STATEMENT_FUNCTION ? FUNCTION_LABEL : MARKER_LABEL,
                index);
    }
    fputc('\n', writer->out);
}

static bool survey(struct source_writer *writer, const struct statement *statement,
                   probed_error *error)
{
    if (statement->kind == STATEMENT_REFUSED)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "line %u: %s", statement->line,
                    statement->text);
    if (statement->kind != STATEMENT_DIRECTIVE)
        return true;
    for (size_t i = 0; i < COUNT(refused); i++)
        if (statement_is(statement->text, refused[i].word))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "line %u: %.*s %s", statement->line,
                        (int)symbol_length(statement->text), statement->text, refused[i].why);
    writer->has_sections |=
        IS_ANY(statement->text, sections) && !statement_is(statement->text, ".text");
    writer->has_files |= statement_is(statement->text, ".file") &&
                         isdigit((unsigned char)*statement_operands(statement->text));
    if (statement_is(statement->text, ".file")) {
        writer->has_directories |= strstr(statement->text, "\" \"") != NULL;
        writer->has_file_zero |= *statement_operands(statement->text) == '0';
    }
    return true;
}

bool source_write(FILE *out, struct source_text source, probed_error *error)
{
    struct source_writer writer = {
        .out = out, .source = source, .is_intel = source_is_intel(source)};
    const struct statement *all = source.statements->each;

    for (size_t i = source.first; i < source.end; i++)
        if (!survey(&writer, &all[i], error))
            return false;

    /* Lines of a part of a file could name files that only the rest declares. */
    writer.has_files &= source.end - source.first == source.statements->count;
    fputs(writer.is_intel ? ".text\n.intel_syntax noprefix\n" : ".text\n", out);

    /* rustc names a file's directory apart, which GNU as takes only after this start of DWARF 5. */
    if (writer.has_files && writer.has_directories && !writer.has_file_zero)
        fputs(".file 0 \".\" \"-\"\n", out);
    for (size_t i = source.first; i < source.end; i++) {
        size_t constant = all[i].kind <= STATEMENT_FUNCTION ? count_constant(&writer, i) : 0;
        bool is_text = all[i].kind == STATEMENT_DIRECTIVE || all[i].kind == STATEMENT_INSTRUCTION;

        if (constant)
            i += constant - 1;
        else if (!is_text || !is_left_out(&writer, all[i].text))
            write_statement(&writer, i);
    }
    return true;
}
