/* Finding and naming the ops of this ISA. */
#pragma once

#include "lib/probes/cpu/op.h"

/* The first usable scalar op of an operation, or NULL. */
const struct cpu_op *cpu_find_op(const char *operation, enum lane lane);

/* The op that fills the most issue slots: a no-op, or else an add. */
const struct cpu_op *cpu_nop(void);

/* A no-op of another length, which some cores run faster; or NULL. */
const struct cpu_op *cpu_other_nop(void);

/* The widest usable one of a type, or NULL. Among equals, the first in the table. */
const struct cpu_op *cpu_widest_multiply_add(enum lane lane);

/* As in keys: "mul.i64", "fma.f32x8", "spin_hint". */
void op_name(const struct cpu_op *op, char name[OP_NAME_SIZE]);

/* Whether the op is usable here, and that kernel means something for its operation. */
bool op_has_shape(const struct cpu_op *op, enum shape shape);
