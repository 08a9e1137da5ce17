/* From the times of a form's kernels to its costs. Pure. */
#pragma once

#include "lib/isa/kernel.h"
#include "lib/table/cost.h"
#include "lib/timing/estimate.h"

struct timed_kernel {
    struct recipe recipe;
    struct generated generated;
    struct estimate cycles; /* for each step; its value is 0 if it could not be timed */
};

/* From the kernels of kernel_generate_helper(), in their order. */
void evaluate_helpers(const struct timed_kernel kernels[HELPER_COUNT],
                      struct estimate latencies[HELPER_COUNT]);

/* The first kernel is the throughput's, and has been timed. Returns the number of costs. */
size_t evaluate_form(const struct isa_form *form, const struct timed_kernel *kernels, size_t count,
                     const struct estimate helpers[HELPER_COUNT], struct cost costs[COSTS_MAX]);
