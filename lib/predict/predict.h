/*
 * The cycles for one repetition of a block. Stages find what it demands of the core, and the
 * model's correction turns that into cycles.
 */
#pragma once

#include "lib/predict/analysis.h"

/* Of equal bounds, the first is named. */
enum bound { BOUND_DEPENDENCY, BOUND_RESOURCE, BOUND_ISSUE, BOUND_FRONT_END, BOUND_COUNT };

extern const char *const bound_names[BOUND_COUNT];

enum { LIMIT_TEXT_SIZE = 160, ASSUMPTIONS_MAX = 16 };

struct prediction {
    double cycles, error;
    enum bound bound;
    double bounds[BOUND_COUNT];
    const char *resource; /* the busiest: its name, or that of a form with a unit to itself */
    char limit[LIMIT_TEXT_SIZE];          /* completes "It is bound by ..." */
    const char *assumes[ASSUMPTIONS_MAX]; /* static sentences */
    size_t assumption_count;
    uint64_t advance; /* of a loop, in bytes; or 0 */
    bool noisy;       /* a cost that it used is not final */

    struct analysis analysis;
};

/* The one for the table's code. NULL if nothing can be predicted from that table. */
const struct decoder *predict_decoder(const struct form_table *table, probed_error *error);

/* The bytes must outlast the result. Release that with predict_free(), unless this fails. */
bool predict(const struct form_table *table, const uint8_t *bytes, size_t size,
             struct prediction *prediction, probed_error *error);

/* The same, with another model than the table's own. */
bool predict_by(const struct form_table *table, const struct model *model, const uint8_t *bytes,
                size_t size, struct prediction *prediction, probed_error *error);

/* The cycles if the block's arrays start so many bytes into a cache line; 0 if there is no memory.
 */
double predict_misaligned(const struct prediction *prediction, unsigned misalignment);

void predict_free(struct prediction *prediction);

/* Each form without a cost, once. Steps *index past it, and returns NULL after the last. */
const char *predict_next_unknown(const struct prediction *prediction, size_t *index);
