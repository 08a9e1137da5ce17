/* The chain of dependencies that takes longest for each repetition of a block. */
#pragma once

#include "lib/base/error.h"
#include "lib/predict/step.h"

/* Gives its cycles, and marks its steps. Call aliasing_find() first. */
bool dependencies_find(struct step *steps, size_t count, const struct model *model, double *cycles,
                       probed_error *error);
