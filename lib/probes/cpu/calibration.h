/* The kernels by which a sampler tells the clock's speed and whether the core's sibling is idle. */
#pragma once

#include "lib/probes/cpu/form.h"
#include "lib/timing/sampler.h"

/* One of a form's kernels, with its state seeded. */
struct kernel form_kernel(const struct form *form, enum shape shape, struct form_state *state);

/* Sets the sampler's own kernels. The state must last as long as the sampler. */
void calibration_install(struct sampler *sampler, struct form_state *nop_state);
