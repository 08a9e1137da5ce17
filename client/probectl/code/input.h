/* The code that `predict` and `time` are given, as one block after another. */
#pragma once

#include "client/probectl/code/regions.h"
#include "client/probectl/command.h"

struct input_block {
    char name[FORM_SIZE]; /* "line 3", or a region's; empty for a whole file */
    bool is_named;        /* by its marker */
    bool is_found;        /* in a program, as a loop; then it has a location */
    struct location location;
    size_t branch_count;  /* inside the loop */
    probed_error failure; /* why it has no bytes, or zeroed */

    /* The first is the usual way round a loop, and the others differ from it. */
    size_t path_count;
    struct path_code {
        size_t size;
        uint8_t bytes[BLOCK_BYTES_MAX];
    } paths[PATH_KIND_COUNT];
};

struct input {
    bool (*next)(struct input *input, struct input_block *block);
    const char *arch;
    char *text;
    const char *next_line; /* of hex; NULL after the last */
    unsigned line;         /* the number of that */
    struct statements statements;
    struct program program;
    struct regions regions;
    struct loop_walk walk;
    probed_error failure; /* of the whole text */
    bool is_reassembled;  /* from a listing without bytes */
    bool has_many_loops;
    size_t count, failed_count; /* of the blocks so far */
};

/* Release it with input_close(), unless this fails. */
bool input_open(struct input *input, const struct invocation *invocation, const char *arch,
                probed_error *error);

/* False after the last. */
bool input_next(struct input *input, struct input_block *block);

/* Fails if `ok` is false, if any block failed, or if there was none. */
bool input_close(struct input *input, bool ok, probed_error *error);
