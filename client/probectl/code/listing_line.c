#include "client/probectl/code/listing_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hex.h"
#include "lib/base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define FORMAT "file format "
#define BAR "\xe2\x94\x82"

/* What a line starts with, and what ends the name that follows. */
static const struct {
    const char *start, *end;
    enum line_kind kind;
} headings[] = {
    {"Dump of assembler code for function ", ":\n", LINE_FUNCTION},
    {"TEXT ", "(SB) ", LINE_FUNCTION},
    {"Disassembly of section ", NULL, LINE_BREAK},
    {"Dump of assembler code from ", NULL, LINE_BREAK},
    {"Address range 0x", NULL, LINE_BREAK},
    {"...", NULL, LINE_BREAK},
    {"End of assembler dump", NULL, LINE_REMARK},
    {"(gdb)", NULL, LINE_REMARK},
};

static const char *skip(const char *text, const char *characters)
{
    return text + strspn(text, characters);
}

static const char *find(const char *text, const char *end, const char *wanted)
{
    return memmem(text, (size_t)(end - text), wanted, strlen(wanted));
}

static struct listing_line named(enum line_kind kind, const char *start, const char *end)
{
    return (struct listing_line){.kind = kind, .text = start, .length = (size_t)(end - start)};
}

/* What objdump and llvm-objdump put after a file's name. */
static bool is_heading_gap(const char *start, const char *at)
{
    const char *colon = memchr(start, ':', (size_t)(at - start));

    return colon && !memchr(start, '"', (size_t)(at - start)) &&
           (skip(colon + 1, " ") == colon + 6 || colon[1] == '\t') && skip(colon + 1, BLANKS) == at;
}

static struct listing_line parse_heading(const char *at, const char *end)
{
    const char *format = find(at, end, FORMAT);
    const char *size = find(at, end, " size=");
    const char *go_text = size ? find(at, size, " STEXT") : NULL;

    for (size_t i = 0; i < COUNT(headings); i++) {
        if (!text_starts(at, headings[i].start))
            continue;

        const char *name = at + strlen(headings[i].start);
        const char *name_end = headings[i].end ? find(name, end + !!*end, headings[i].end) : name;
        return named(headings[i].kind, name, name_end ? name_end : end);
    }
    if (size && find(at, size, " S"))
        return named(go_text ? LINE_FUNCTION : LINE_DATA, at, go_text ? go_text : at);
    if (format && is_heading_gap(at, format))
        return named(LINE_FORMAT, format + strlen(FORMAT), end);

    /* The last is a line of source code, as gdb numbers it. */
    bool is_remark = at == end || (isdigit((unsigned char)*at) && *skip(at, DIGITS) == '\t');
    return named(is_remark ? LINE_REMARK : LINE_OTHER, at, end);
}

static bool starts_with_address(const char *at)
{
    at = skip(at, BLANKS);
    return strspn(at, HEX) > 0 && *skip(at, HEX) == ':';
}

/* perf's shares, or its counts, end in a bar or a colon. */
static const char *skip_shares(const char *at, struct listing_line *line)
{
    const char *end = skip(at, BLANKS DIGITS ".");
    bool has_percent =
        isdigit((unsigned char)*at) &&
        (memchr(at, '.', (size_t)(end - at)) || (*end == ':' && starts_with_address(end + 1)));

    if (!text_starts(end, BAR) &&
        !((*end == ':' || *end == '|') &&
          (end == at || (has_percent && isblank((unsigned char)end[-1])))))
        return at;
    line->is_from_perf = true;
    line->is_certain = line->has_percent = has_percent;
    return end + (text_starts(end, BAR) ? strlen(BAR) : 1);
}

/* And the arrows that perf draws. */
static const char *skip_space(const char *at)
{
    while (isblank((unsigned char)*at) || *at & 0x80)
        at++;
    return at;
}

/* Go's objdump starts with a place in the source, as "sum.go:5". */
static const char *skip_place(const char *at)
{
    const char *colon = at + strcspn(at, ": \t\n");
    const char *next = *colon == ':' ? skip(colon + 1, DIGITS) : colon;

    return next > colon + 1 && isblank((unsigned char)*next) &&
                   text_starts(skip(next, BLANKS), "0x")
               ? skip(next, BLANKS)
               : at;
}

/* The '>' that closes a name, which may be a template's. */
static const char *find_name_end(const char *at, const char *end)
{
    const char *offset = find(at, end, "> (File Offset: ");

    if (offset && end[-1] == ':')
        return offset;
    while ((at = find(at, end, ">:")) && at[2] == ':')
        at++;
    return at;
}

/* As "4010:", "0x4010 <+16>:" or "0x4010". */
static const char *parse_address(const char *at, const char *end, struct listing_line *line)
{
    bool has_prefix = text_starts(at, "0x");
    const char *digits = at + (has_prefix ? 2 : 0);
    const char *next = skip(digits, HEX);
    const char *name_end = text_starts(next, " <") ? find_name_end(next, end) : NULL;

    if (next == digits ||
        !(name_end || *next == ':' || (has_prefix && isblank((unsigned char)*next))))
        return at;
    if (name_end && !has_prefix && (name_end[1] != ':' || skip(name_end + 2, BLANKS) >= end)) {
        *line = named(LINE_FUNCTION, next + 2, name_end);
        return end;
    }
    line->has_address = true;
    line->is_certain |= has_prefix;
    line->is_from_gdb = has_prefix && name_end;
    line->address = strtoull(digits, NULL, 16);
    return name_end ? name_end + 2 : next + (*next == ':');
}

/* Those of objdump --visualize-jumps. */
static const char *skip_arrows(const char *at)
{
    const char *end = skip(at, BLANKS "/\\|-+>X,'");

    return *at == '\t' && isblank((unsigned char)end[-1]) && !find(at, end, "//")
               ? end
               : skip(at, BLANKS);
}

/* perf numbers the lines that are no instructions. */
static bool parse_numbered_function(const char *at, const char *end, struct listing_line *line)
{
    struct listing_line function = {0};

    parse_address(skip(skip(at, DIGITS), BLANKS), end, &function);
    *line = function.kind == LINE_FUNCTION ? function : *line;
    return function.kind == LINE_FUNCTION;
}

static const char *find_relocation(const char *start, const char *end)
{
    const char *at = find(start, end, " R_X86_64_");

    while (at && at > start && strchr(HEX ": ", at[-1]))
        at--;
    return at;
}

static bool ends_word(const char *at)
{
    return !*at || isspace((unsigned char)*at);
}

/* As "48 01 d0", Go's "4801d0", or a word of AArch64 with its highest byte first. */
static const char *parse_bytes(const char *at, bool is_from_go, struct listing_line *line)
{
    size_t digits = strspn(at, HEX);
    const char *end = at + digits;

    if (!ends_word(end) || digits % 2 || !(digits == 2 || digits == 8 || (is_from_go && digits)))
        return at;
    while (digits == 2 && *end == ' ' && strspn(end + 1, HEX) == 2 && ends_word(end + 3) &&
           end - at < 3 * (LINE_BYTES_MAX - 1))
        end += 3;
    if (!hex_parse(at, (size_t)(end - at), line->bytes, LINE_BYTES_MAX, &line->byte_count, NULL))
        line->byte_count = 0;
    line->is_word = digits == 8;
    line->is_certain |= line->byte_count > 0;
    return end;
}

struct listing_line listing_line_parse(const char *text)
{
    const char *end = text + strcspn(text, "\n");
    const char *start = skip(text, BLANKS);
    struct listing_line line = {.kind = LINE_INSTRUCTION};
    const char *bar = skip_shares(start + (text_starts(start, "=>") ? 2 : 0), &line);
    const char *place = skip_space(bar);
    const char *address = skip_place(place);
    const char *at = parse_address(address, end, &line);

    if (line.kind == LINE_FUNCTION ||
        (line.is_from_perf && parse_numbered_function(address, end, &line)))
        return line;
    if (!line.has_address && !line.is_from_perf)
        return parse_heading(start, end);
    at = line.has_address ? parse_bytes(skip_arrows(at), address != place, &line) : at;
    line.text = skip_space(at);
    line.length = (size_t)(end - line.text);
    line.relocation = find_relocation(start, end);
    for (const char *each = bar; each < line.text; each++)
        line.column += (*each & 0xc0) != 0x80;

    /* A relocation, Go's line for an instruction before its bytes, and perf's source code. */
    if (text_starts(line.text, "R_") || (line.length == 0 && line.byte_count == 0) ||
        (strspn(line.text, DIGITS) == 5 && text_starts(line.text + 5, " (")) ||
        (line.is_from_perf && !line.has_address && bar[-1] == ':'))
        line.kind = LINE_REMARK;
    return line;
}

const char *listing_next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}
