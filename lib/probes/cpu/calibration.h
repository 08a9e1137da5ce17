/* The kernels by which a sampler tells the clock's speed and whether the core's sibling is idle. */
#pragma once

#include "lib/probes/cpu/op.h"
#include "lib/timing/sampler.h"

/* One of an op's kernels, with its state seeded. */
struct kernel op_kernel(const struct cpu_op *op, enum shape shape, struct op_state *state);

/* Sets the sampler's own kernels. The state must last as long as the sampler. */
void calibration_install(struct sampler *sampler, struct op_state *nop_state);
