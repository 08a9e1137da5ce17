/*
 * Times a kernel that uses a resource which is shared by nature, such as main memory. There is no
 * undisturbed moment to wait for, so every reading counts, and the result is their median.
 */
#pragma once

#include "lib/timing/sampler.h"

struct shared_subject {
    const char *key; /* in recordings; may be NULL */
    struct kernel kernel;
    double sample_ns; /* 0 for the shortest that can be timed well */
    double budget_ns;

    /* If set, a reading is one trip right after this call, less a run of no trips. */
    void (*before)(void *context);

    /* If set, called before each reading to bring the kernel's data back into the caches. */
    void (*warm)(void *context);
};

enum timing shared_time(struct sampler *sampler, const struct shared_subject *subject,
                        struct estimate *step_ns);
