/* The cost of a mispredicted branch, over that of a predicted one. */
#pragma once

#include "lib/probes/cpu/scalar.h"
#include "lib/timing/sampler.h"

struct mispredict {
    struct branches random, regular;
};

/* False if the kernel computes a wrong result. */
bool mispredict_subject(struct mispredict *state, struct subject *subject);
