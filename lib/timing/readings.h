/*
 * The readings of one kernel: whether they are enough, and what cost they give. Pure, so that a
 * recording can be replayed through it.
 *
 * The cost is the lower quartile of the clean readings, rounded (cycles.h). What disturbs a kernel
 * slows it, and a kernel with several true speeds then gets the fastest that is not rare. Readings
 * are wanted until more of them could not change the rounded cost.
 */
#pragma once

#include "lib/timing/contention.h"
#include "lib/timing/cycles.h"
#include "lib/timing/estimate.h"

enum { READINGS_FEWEST = 8, READINGS_MOST = 256 }; /* clean ones, for a settled cost */

/* What a busy sibling, or a limit on dense work, can do to a kernel. */
enum exposure {
    EXPOSURE_LATENCY,    /* little, as a rule: a dependent chain leaves most issue slots free */
    EXPOSURE_THROUGHPUT, /* halve its speed */
};

/* Starts zeroed, but for the first four fields. */
struct readings {
    enum exposure exposure;
    enum precision precision;
    bool is_sequence;    /* of different instructions */
    double least_cycles; /* for PRECISION_ROUGH: a cost that it is known not to beat, or 0 */
    struct reading *items;
    size_t count, capacity;
};

struct judgement {
    bool settled;
    bool plain; /* the readings so far agree on a cost that few more would confirm */
    size_t clean_count;
    double due_ms; /* readings are spread over time, and another is no use before this */
};

void readings_free(struct readings *readings);

/* Whether nothing that can slow a kernel of this exposure was seen during the reading. */
bool readings_is_clean(const struct readings *readings, const struct contention *contention,
                       const struct reading *reading);

/* Keeps the clean readings and the best few others. Without memory, the reading is dropped. */
void readings_add(struct readings *readings, const struct contention *contention,
                  const struct reading *reading);

struct judgement readings_judge(const struct readings *readings,
                                const struct contention *contention);

/* In cycles a step; noisy unless it is settled and the baseline certain. Needs one reading. */
struct estimate readings_cost(const struct readings *readings, const struct contention *contention);
