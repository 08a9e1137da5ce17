/* The blocks of code that `predict` and `time` are given: assembly, or hex with one a line. */
#pragma once

#include "client/probectl/command.h"
#include "client/probectl/format.h"
#include "lib/isa/block.h"

struct input {
    char *text;
    const char *next; /* NULL after the last block */
    unsigned line;    /* the number of that line */
    const char *arch;
    bool is_hex, has_regions;
    size_t count, failed_count; /* of the blocks so far */
};

struct input_block {
    char name[FORM_SIZE]; /* "line 3", or a region's; empty for a whole file */
    bool is_named;        /* by its marker */
    uint8_t bytes[BLOCK_BYTES_MAX];
    size_t size;
    probed_error failure; /* why it has no bytes, or zeroed */
};

bool input_open(struct input *input, const struct invocation *invocation, const char *arch,
                probed_error *error);

/* False after the last. */
bool input_next(struct input *input, struct input_block *block);

/* Prints a block's failure in its place. */
bool input_print_failure(struct input *input, const char *name, const probed_error *failure,
                         bool as_json, probed_error *error);

/* Prints the value on one line, and frees it. */
bool input_print_json(struct writer *value, probed_error *error);

/* Releases it. Fails if `ok` is false, if any block failed, or if there was none. */
bool input_close(struct input *input, bool ok, probed_error *error);
