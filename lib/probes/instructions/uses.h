/*
 * Learns each form's use of the resources. Forms that differ only in width, mask or the like, and
 * have the same costs, share their experiments.
 */
#pragma once

#include "lib/probes/instructions/core.h"

struct uses;

/* Release the result with free(). The arguments must last as long. */
struct uses *uses_create(const struct core *core, const struct model *model, struct chunk *chunk);

/* Call after chunk_begin(). */
void uses_begin(struct uses *uses);

/* Adds the experiments that a form still needs to the chunk. False if there is no room. */
bool uses_add(struct uses *uses, const struct isa_form *form, const struct form_entry *entry);

/*
 * Once the chunk is measured, gives the entry its uses in place of any old ones. False if they are
 * not settled. `costs` takes the place of the entry's own.
 */
bool uses_take(struct uses *uses, const struct isa_form *form, struct form_entry *entry,
               struct cost costs[COSTS_MAX]);
