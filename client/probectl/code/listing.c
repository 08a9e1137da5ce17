#include "client/probectl/code/listing.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

/* Those that pad the code, describe it, or need the rest of the file that it was cut from. */
static const char *const dropped_directives[] = {".*align*",
                                                 ".addrsig*",
                                                 ".att_syntax",
                                                 ".build_version",
                                                 ".cfi_*",
                                                 ".comm",
                                                 ".def",
                                                 ".endef",
                                                 ".file",
                                                 ".glob*l",
                                                 ".hidden",
                                                 ".ident",
                                                 ".intel_syntax",
                                                 ".loc",
                                                 ".local",
                                                 ".loh",
                                                 ".private_extern",
                                                 ".protected",
                                                 ".scl",
                                                 ".seh_*",
                                                 ".size",
                                                 ".subsections_via_symbols",
                                                 ".type",
                                                 ".variant_pcs",
                                                 ".weak*"};

static const char *const section_directives[] = {".text", ".data", ".bss", ".*section",
                                                 ".previous"};

struct span {
    const char *start, *end;
};

/* Without its comment. */
static struct span code_of(const char *line, const char *limit, struct dialect dialect)
{
    const char *end = line;

    while (end < limit && *end != '\n' && !(*end == '/' && end[1] == '/') &&
           !(*end == ';' && dialect.semicolon_comments) &&
           !(*end == '#' && (end == line || end[-1] != '\'') &&
             (dialect.is_x86 || end == line + strspn(line, " \t"))))
        end++;
    return (struct span){line, end};
}

static bool is_among(const char *word, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], word, 0) == 0)
            return true;
    return false;
}

static bool contains(struct span span, const char *text)
{
    return memmem(span.start, (size_t)(span.end - span.start), text, strlen(text));
}

/* Leaves any label. *in_code follows the section. */
static struct span keep(struct span code, bool *in_code)
{
    const char *start = code.start;
    char word[32];

    for (;;) {
        while (start < code.end && isspace((unsigned char)*start))
            start++;

        size_t length = size_min(strcspn(start, " \t\n:,"), (size_t)(code.end - start));
        text_copy(word, size_min(sizeof word, length + 1), start);
        if (start + length == code.end || start[length] != ':')
            break;
        start += length + 1;
    }
    if (*word == '.' && is_among(word, section_directives, COUNT(section_directives))) {
        *in_code = contains(code, ".text") || contains(code, "__text") ||
                   text_starts(word, ".popsection") || text_starts(word, ".previous");
        code.end = code.start;
    }
    if (!*in_code)
        code.end = code.start;
    else if (*word == '.' && is_among(word, dropped_directives, COUNT(dropped_directives)))
        code.end = start;
    return code;
}

/* Whether it has AT&T's mark of a register or a constant. */
static bool is_att(struct span code)
{
    for (const char *at = code.start; at + 1 < code.end; at++) {
        bool starts_word = at > code.start && isblank((unsigned char)at[-1]);

        if (*at == '%' ? isalpha((unsigned char)at[1])
                       : *at == '$' && starts_word && isalnum((unsigned char)at[1]))
            return true;
    }
    return false;
}

static bool ends_with_size(struct span code)
{
    static const char *const sizes[] = {"byte",  "word",    "dword",   "qword",  "tbyte",
                                        "oword", "xmmword", "ymmword", "zmmword"};

    while (code.end > code.start && isblank((unsigned char)code.end[-1]))
        code.end--;

    const char *word = code.end;
    while (word > code.start && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    for (size_t i = 0; i < COUNT(sizes); i++)
        if (strlen(sizes[i]) == (size_t)(code.end - word) &&
            strncasecmp(word, sizes[i], strlen(sizes[i])) == 0)
            return true;
    return false;
}

/* NASM has no "ptr", and without one the assembler would add the size to the address. */
static void write_line(FILE *out, struct span code)
{
    for (const char *at = code.start; at < code.end; at++) {
        if (*at == '[' && ends_with_size((struct span){code.start, at}))
            fputs(" ptr ", out);
        fputc(*at, out);
    }
    fputc('\n', out);
}

/* Writes the lines if `out` is set. Returns whether any is in AT&T syntax. */
static bool copy_lines(FILE *out, struct assembly_text source, struct dialect dialect)
{
    const char *limit = source.text + source.size;
    bool in_code = true;
    bool any_att = false;

    for (const char *line = source.text; line < limit; line += strcspn(line, "\n") + 1) {
        struct span code = keep(code_of(line, limit, dialect), &in_code);

        any_att |= is_att(code);
        if (out)
            write_line(out, code);
    }
    return any_att;
}

void listing_write(FILE *out, struct assembly_text source, struct dialect dialect)
{
    /* Mach-O leaves a difference of labels to the linker, unless .set has made it a number. */
    fputs(".text\n.set probed_size, probed_end - probed_start\n"
          ".ascii \"" LISTING_MARKER "\"\n.long probed_size\nprobed_start:\n",
          out);
    if (dialect.is_x86 && !copy_lines(NULL, source, dialect))
        fputs(".intel_syntax noprefix\n", out);
    fprintf(out, "# %u \"" LISTING_NAME "\"\n", source.first_line);
    copy_lines(out, source, dialect);
    fputs("probed_end:\n", out);
}
