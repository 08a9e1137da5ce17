/* Finding and naming the forms of this ISA. */
#pragma once

#include "lib/probes/cpu/form.h"

/* The first usable scalar form of an operation, or NULL. */
const struct form *isa_find(const char *operation, enum lane lane);

/* The form that fills the most issue slots: a no-op, or else an add. */
const struct form *isa_nop(void);

/* A no-op of another length, which some cores run faster; or NULL. */
const struct form *isa_other_nop(void);

/* The widest usable one of a type, or NULL. Among equals, the first in the table. */
const struct form *isa_widest_multiply_add(enum lane lane);

/* As in keys: "mul.i64", "fma.f32x8", "spin_hint". */
void form_name(const struct form *form, char name[FORM_NAME_SIZE]);

/* Whether the form is usable here, and that kernel means something for its operation. */
bool form_has_shape(const struct form *form, enum shape shape);
