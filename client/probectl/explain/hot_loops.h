/* Counts each sample for the innermost loop that it fell in. */
#pragma once

#include "client/probectl/explain/mappings.h"
#include "client/probectl/program/find.h"

enum { KEPT_SAMPLES_MAX = 256, KEPT_RUN = 4 };

struct hot_function {
    struct analysed_function analysed;
    struct binary *binary;
    uint32_t *weights;       /* the samples in each block */
    struct hot_loop **loops; /* for each of the graph's; NULL until it has a sample */
    size_t straight_count;   /* of samples in no loop */
    struct hot_function *next;
};

struct kept_sample {
    pid_t tid;
    uint32_t offset; /* in the function */
    uint64_t time_ns;
    uint64_t registers[PERF_REGISTERS];
};

struct hot_loop {
    struct hot_function *function;
    const struct loop *loop;
    size_t sample_count;

    /* Where it was last seen. */
    pid_t tid;
    uint64_t time_ns, function_address;

    /* From all over the run, in runs of KEPT_RUN that followed each other. */
    struct writer kept;
    size_t thinning; /* one run is kept in 2 to this power */

    struct inspection *inspection; /* for free() */
    struct hot_loop *next;
};

/* Zeroed, it is empty. */
struct hot_loops {
    struct mappings mappings;
    struct hot_function *functions;
    struct hot_loop *loops;
    void *function_tree; /* for tsearch() */
    size_t sample_count;
    bool out_of_memory;
};

perf_record_fn hot_loops_take;
void hot_loops_free(struct hot_loops *hot);

static inline const struct kept_sample *hot_loop_samples(const struct hot_loop *loop, size_t *count)
{
    *count = loop->kept.size / sizeof(struct kept_sample);
    return (const void *)loop->kept.data;
}
