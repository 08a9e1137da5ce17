/* Chooses the experiments that a model is learned from. Pure, and for the build's architecture. */
#pragma once

#include "lib/isa/filler.h"
#include "lib/learn/learn.h"

/* The forms that the chip may have, and what is known of them. */
struct catalogue {
    const struct isa_form *forms;
    size_t count;
    const struct form_table *table;
};

/* What running a filler or a mix takes, beside its observation. */
struct kernel_plan {
    const struct isa_form *form; /* NULL for a filler alone */
    const struct filler *filler;
    uint64_t key; /* never 0; those with the same one share a kernel */
    float least_cycles;
    unsigned vector_bytes;
};

enum {
    FILLERS_MAX = WIDTH_COUNT * RESOURCE_COUNT,
    TRIALS_MAX = 2 * PARAMETER_COUNT,
    LOOP_BYTES_MAX = 1024,
};

struct fillers {
    struct filler each[WIDTH_COUNT][RESOURCE_COUNT];
};

/* These three return how many observations they have laid out. */

size_t plan_fillers(const struct catalogue *catalogue, struct fillers *fillers,
                    struct observation observations[FILLERS_MAX],
                    struct kernel_plan plans[FILLERS_MAX]);

/* For one form. Forms that differ only in width, mask or the like share their kernels. */
size_t plan_mixes(const struct isa_form *form, const struct form_entry *entry,
                  const struct fillers *fillers, const struct rates *rates,
                  struct observation observations[RESOURCE_COUNT],
                  struct kernel_plan plans[RESOURCE_COUNT]);

/* Leaves out those with an instruction that the chip lacks. */
size_t plan_trials(const struct form_table *table, struct observation observations[TRIALS_MAX]);

/*
 * The same loops for the same forms, in `code`, which has LOOP_BYTES_MAX for each. Returns how many
 * it made: fewer than `count` only if the chip lacks the usual forms, or memory runs out.
 */
size_t plan_loops(const struct catalogue *catalogue, uint8_t *code,
                  struct observation *observations, size_t count);
