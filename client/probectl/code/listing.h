/* Makes pasted assembly into a file that assembles to just its instructions. */
#pragma once

#include <stdio.h>

#include "lib/base/base.h"

/* What the assembler's messages call the user's text. */
#define LISTING_NAME "line"

/* In the object file, this and a 32-bit length come just before the code. */
#define LISTING_MARKER "probed's block: "

struct assembly_text {
    const char *text;
    size_t size;
    unsigned first_line;
};

struct dialect {
    bool is_x86;
    bool semicolon_comments; /* as in Intel's manuals. Otherwise it separates instructions. */
};

void listing_write(FILE *out, struct assembly_text source, struct dialect dialect);
