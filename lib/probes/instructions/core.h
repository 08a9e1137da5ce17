/* Learns what is true of the core as a whole: its resources, and the model's parameters. */
#pragma once

#include "lib/learn/fit.h"
#include "lib/probes/instructions/chunk.h"

struct core {
    struct filler fillers[WIDTH_COUNT][RESOURCE_COUNT];
    const struct isa_form *forms[WIDTH_COUNT][RESOURCE_COUNT]; /* NULL where there is no filler */
    struct fit_rates rates;
};

/* From the forms that the table has costs for. */
void core_choose_fillers(struct core *core, const struct isa_form *forms, size_t count,
                         const struct form_table *table);

/* Each of these sets *settled to whether its result is final. */
bool core_time_fillers(struct core *core, struct chunk *chunk, struct sampler *sampler,
                       double max_wait_ns, bool *settled, probed_error *error);
bool core_learn_resources(const struct core *core, struct chunk *chunk, struct sampler *sampler,
                          double max_wait_ns, struct model *model, bool *settled,
                          probed_error *error);
bool core_learn_parameters(const struct core *core, const struct form_table *table,
                           struct sampler *sampler, double max_wait_ns, struct model *model,
                           bool *settled, probed_error *error);
