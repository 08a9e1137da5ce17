/* What `predict`, `time` and `explain` say alike of a block or a loop. */
#pragma once

#include "client/probectl/code/input.h"
#include "client/probectl/grid.h"

struct answer {
    const struct input_block *block;
    double cycles, error;
    bool noisy;
    double least, most; /* over the ways round a loop with branches */
    uint64_t advance;   /* in bytes, or 0 */
    double mispredict;  /* 0 if it is not known */
};

/* The fields that write_location() writes. */
size_t location_field_count(const struct location *location);
void write_location(struct writer *json, const struct location *location);

/* Its name, or in a stripped binary its address. It is safe for a terminal. */
struct text format_function(const struct location *location);

/* The file's own name and the line, or else the loop's address. */
struct text format_source(const struct location *location);

/* Of where the block is, and of its branches. */
size_t answer_field_count(const struct answer *answer);
void answer_write_fields(struct writer *json, const struct answer *answer);

/* As "hash (walk.c:12): 4.00 ± 0.66 cycles", with no end of line. */
void answer_print_cost(const struct answer *answer);

/* A sentence each on the loop's advance and branches, if it has them. */
void answer_print_notes(const struct answer *answer);

/* The table of many loops. `remark` is its last column. */
struct grid answer_start_table(const char *remark);
void answer_add_row(struct grid *grid, const struct answer *answer, const char *remark);
bool answer_print_table(struct grid *grid, double mispredict, probed_error *error);

/* In the block's place: as JSON, in the table if there is one, or else on standard error. */
bool answer_print_failure(struct input *input, const struct input_block *block,
                          const probed_error *failure, bool as_json, struct grid *grid,
                          probed_error *error);

/* Prints the value on one line, and frees it. */
bool answer_print_json(struct writer *value, probed_error *error);

/* What the profile, which may be NULL, says that a misprediction costs; or 0. It frees the profile.
 */
double answer_take_mispredict(struct profile *profile, const char *kind);
