/* Where a loop is in a program, and the walk over all innermost loops. */
#pragma once

#include "client/probectl/program/elf.h"
#include "lib/isa/loop_path.h"

/* Zeroed, it holds none. */
struct analysed_function {
    struct function function;
    struct flow_graph graph;
};

/* Makes it the function at that place, unless it is that already. */
bool function_analyse(struct analysed_function *analysed, const struct program *program,
                      size_t section, size_t offset, probed_error *error);

struct location {
    const struct symbol *symbol; /* may be NULL */
    uint64_t function_address, address;
    char source[SOURCE_SIZE]; /* empty if it is not known */
};

void loop_locate(const struct program *program, const struct analysed_function *analysed,
                 const struct loop *loop, struct location *location);

/* Set the first two, and zero the rest. Release it with loops_free() on its graph. */
struct loop_walk {
    const struct program *program;
    const char *glob; /* for the functions' names; NULL for all */
    struct analysed_function analysed;
    size_t section, offset, block;
    bool matched;         /* the glob, by any function */
    probed_error failure; /* why it ended early */
};

/* In the order of their addresses. NULL after the last. */
const struct loop *loop_walk_next(struct loop_walk *walk);

/* With or without its result, template arguments and parameters, or as it is in the file. */
bool symbol_matches(const struct symbol *symbol, const char *glob);
