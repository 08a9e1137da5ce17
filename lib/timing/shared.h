/*
 * Times a kernel that uses a resource which is shared by nature, such as main memory. There is no
 * undisturbed moment to wait for, so as a rule every reading counts, and the result is their
 * median.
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

    bool dense; /* it can meet a core's activity limit, so it first runs untimed to lift that */

    /* Only the sibling shares its resource, and that rests at times: the quickest readings count.
     */
    bool is_private;
};

enum timing shared_time(struct sampler *sampler, const struct shared_subject *subject,
                        struct estimate *step_ns);

/* One spell's rate, whose value is 0 if it could not be timed. */
typedef struct estimate spell_fn(void *context);

/*
 * Two virtual CPUs may share a core for a while, and a host places them anew when they wake. So
 * while the best rate is well short of `expected`, this sleeps and times another spell. It takes
 * the time from `*left_ms`, and returns the best rate.
 */
struct estimate shared_await_rate(struct sampler *sampler, spell_fn *spell, void *context,
                                  struct estimate best, double expected, double *left_ms);
