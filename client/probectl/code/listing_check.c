#include "client/probectl/code/listing_check.h"

#include <string.h>

#include "client/probectl/code/listing_line.h"
#include "lib/base/text.h"

/* Raw bytes have whatever architecture the user said. */
static const struct {
    const char *arch, *part;
} formats[] = {{"x86_64", "x86-64"},
               {"x86_64", "binary"},
               {"aarch64", "aarch64"},
               {"aarch64", "arm64"},
               {"aarch64", "binary"}};

static bool contains(const struct listing_line *line, const char *part)
{
    return memmem(line->text, line->length, part, strlen(part));
}

static bool check_format(const struct listing_line *line, const char *arch, probed_error *error)
{
    for (size_t i = 0; i < COUNT(formats); i++)
        if (text_equal(formats[i].arch, arch) && contains(line, formats[i].part))
            return true;
    return FAIL(error, PROBED_ERROR_DAMAGED, "the listing is of %.*s, and this chip or table is %s",
                (int)size_min(line->length, 40), line->text, arch);
}

/* In 64-bit code these bytes are prefixes, so the instruction would vanish. */
static bool is_32_bit(const struct listing_line *line)
{
    return line->byte_count == 1 && line->bytes[0] >> 4 == 4 &&
           (text_starts(line->text, "inc") || text_starts(line->text, "dec"));
}

static bool check_instruction(const struct listing_line *line, const struct listing_line *last,
                              unsigned number, probed_error *error)
{
    if (is_32_bit(line))
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "line %u: this is 32-bit code, and only 64-bit code is supported", number);
    return !line->is_from_gdb || !last->is_from_gdb ||
           line->address - last->address - 1 < LINE_BYTES_MAX ||
           FAIL(
               error, PROBED_ERROR_BAD_PARAMS,
               "line %u: this address does not follow the last one; paste all of the lines, and in "
               "gdb use \"disassemble /rs\", since /m changes their order",
               number);
}

bool listing_check(const char *text, const char *arch, probed_error *error)
{
    struct listing_line last = {0};
    bool has_format = false;
    bool has_code = false;
    bool has_bars = false;
    unsigned number = 1;

    for (const char *at = text; *at; at = listing_next_line(at), number++) {
        struct listing_line line = listing_line_parse(at);

        if ((line.kind == LINE_FORMAT && !check_format(&line, arch, error)) ||
            (line.kind == LINE_INSTRUCTION && !check_instruction(&line, &last, number, error)))
            return false;
        has_format |= line.kind == LINE_FORMAT;
        has_bars |= line.is_from_perf;
        has_code |= line.kind == LINE_INSTRUCTION;
        last = line.kind >= LINE_BREAK ? line : last;
    }
    if (!has_bars && text_starts(text, "Samples: "))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "this layout does not tell code from source; use \"perf annotate --stdio\"");
    return has_code || !has_format ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS,
                "no line of the listing starts with an address and a colon; use \"objdump -d\" "
                "without --no-addresses or --prefix-addresses");
}

bool listing_has_blank_operands(const char *text, bool uses_relocations)
{
    return (strstr(text, "0x0(%rip)") || strstr(text, "[rip+0x0]") || strstr(text, "[rip]") ||
            strstr(text, " (%rip)") || strstr(text, "\t(%rip)")) &&
           !(uses_relocations && strstr(text, "R_X86_64_"));
}
