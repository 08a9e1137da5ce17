/* Preparing a form's kernels, and checking them against its operation's model. */
#pragma once

#include "lib/probes/cpu/form.h"

size_t form_steps_per_trip(const struct form *form, enum shape shape);

void form_seed(const struct form *form, struct form_state *state);

/* Runs a kernel, and compares its registers and memory with the model's. Overwrites the state. */
bool form_check(const struct form *form, enum shape shape, struct form_state *state);
