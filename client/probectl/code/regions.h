/* The parts of a program that are marked for llvm-mca, OSACA or IACA. */
#pragma once

#include "client/probectl/code/source_file.h"
#include "client/probectl/program/find.h"

struct code_place {
    size_t section, offset;
};

struct region {
    const char *name;              /* "" if it has none */
    unsigned line;                 /* 0 if its markers are instructions */
    size_t first, end;             /* the statements of its markers */
    struct code_place start, stop; /* in the whole program, if that was assembled */
    bool is_in_loop;
};

/* Zeroed, there are none. */
struct regions {
    struct region *each;
    size_t count;
    struct writer list;

    /* How far the answers have got. */
    size_t next;
    uint32_t next_block;
    bool has_loop;
    const struct region *last;
    uint64_t last_address; /* of the loop that was given for that */
};

/* From the comments that mark them. A region with no end goes on to the last statement. */
bool regions_from_comments(struct regions *regions, const struct statements *statements,
                           probed_error *error);

/* Finds those in the assembled text. False if a marker is not among its code. */
bool regions_place(struct regions *regions, struct source_text source,
                   const struct program *program);

/* From the instructions that mark them. */
bool regions_from_code(struct regions *regions, const struct program *program, probed_error *error);

/* Drops each region outside loops that has the name of one inside a loop. */
bool regions_drop_copies(struct regions *regions, probed_error *error);

/* Takes such instructions out of a loop. */
void regions_drop_markers(const struct flow_graph *graph, struct loop_path *path);
