/* Preparing an op's kernels, and checking them against its operation's model. */
#pragma once

#include "lib/probes/cpu/op.h"

size_t op_steps_per_trip(const struct cpu_op *op, enum shape shape);

void op_seed(const struct cpu_op *op, struct op_state *state);

/* Runs a kernel, and compares its registers and memory with the model's. Overwrites the state. */
bool op_check(const struct cpu_op *op, enum shape shape, struct op_state *state);
