/* Runs one of the system's programs on outside text, under limits. Its files have no names. */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"

enum { TOOL_SECONDS = 10 };

struct tool {
    FILE *input, *output, *messages;
    bool opens_one_file; /* set this to keep it from opening any other */
};

/* A file in $TMPDIR with `head` and then the rest of `in`, up to a little past the limit. */
FILE *tool_copy(FILE *in, const char *head, size_t limit, probed_error *error);

/* Release it with tool_close(), unless this fails. */
bool tool_open(struct tool *tool, probed_error *error);
void tool_close(struct tool *tool);

/*
 * Then `output` and `messages` can be read. It fails with UNAVAILABLE if there is no such program,
 * with LIMIT if it was stopped, and with BAD_PARAMS if it gave up by itself.
 */
bool tool_run(struct tool *tool, const char *const *words, probed_error *error);
