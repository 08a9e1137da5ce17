/* One line of a disassembler's listing. */
#pragma once

#include "lib/base/base.h"

enum line_kind {
    LINE_OTHER,    /* in no format that is known */
    LINE_REMARK,   /* a tool's own text, or source code */
    LINE_FORMAT,   /* objdump's heading; `text` is the file's format */
    LINE_BREAK,    /* the addresses may start again */
    LINE_FUNCTION, /* `text` is its name */
    LINE_DATA,     /* Go's name of what is no function */
    LINE_INSTRUCTION,
};

enum { LINE_BYTES_MAX = 16 };

struct listing_line {
    enum line_kind kind;
    const char *text; /* not terminated */
    size_t length;

    bool has_address;
    uint64_t address;
    uint8_t bytes[LINE_BYTES_MAX];
    size_t byte_count;
    bool is_word; /* there were four, in one number */

    const char *relocation; /* as "84: R_X86_64_PC32 x-0x4", on this line; or NULL */

    bool is_certain; /* no assembly looks like this */
    bool is_from_gdb, is_from_perf, has_percent;
    size_t column; /* of perf's instruction, counted from its bar */
};

/* Up to the next newline. */
struct listing_line listing_line_parse(const char *line);

/* Or the end of the text. */
const char *listing_next_line(const char *line);
