/* Writes statements as a file for the assembler. */
#pragma once

#include <stdio.h>

#include "client/probectl/code/statements.h"

/* What the assembler's messages call the user's text. */
#define SOURCE_NAME "line"

/* The labels that are added. Each ends with the index of a statement. */
#define MARKER_LABEL "probed_marker_"
#define FUNCTION_LABEL "probed_function_"
#define CODE_LABEL "probed_code_" /* where an instruction should be in a section of code */

/* A range of statements. */
struct source_text {
    const struct statements *statements;
    size_t first, end;
    bool is_x86;
};

/* Whether it is x86-64 code in Intel's syntax. */
bool source_is_intel(struct source_text source);

/* Fails on a statement that must not reach the assembler. */
bool source_write(FILE *out, struct source_text source, probed_error *error);
