/* Runs the experiments that lib/learn plans, and fills in their observations. */
#pragma once

#include "lib/learn/plan.h"
#include "lib/run/chunk.h"

/* Fillers or mixes. Runs as many from the start as fit in the chunk, and sets *count to that. */
bool experiments_run_kernels(struct chunk *chunk, struct sampler *sampler, double max_wait_ns,
                             struct observation *observations, const struct kernel_plan *plans,
                             size_t *count, probed_error *error);

/* Trials, baselines or loops. */
bool experiments_run_blocks(struct sampler *sampler, double max_wait_ns,
                            struct observation *observations, size_t count, probed_error *error);
