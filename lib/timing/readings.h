/* The readings of one kernel, and how they become a result. Pure: sampler.h takes them. */
#pragma once

#include "lib/timing/estimate.h"
#include "lib/timing/solitude.h"

/* What a neighbour does to a kernel. */
enum exposure {
    EXPOSURE_LATENCY,    /* little: a dependent chain leaves most issue slots free */
    EXPOSURE_THROUGHPUT, /* up to half its speed */
    EXPOSURE_SHARED,     /* the resource is shared by nature, so every reading counts */
};

enum { READINGS_MAX = 48, READINGS_TO_SETTLE = 15 };

struct reading {
    double ns; /* per step */
    double cycle_ns;
    struct company company; /* the worse of before and after */
};

struct readings {
    size_t count;
    struct reading items[READINGS_MAX]; /* the quietest first */
};

struct result {
    struct estimate ns;     /* per step */
    struct estimate cycles; /* per step; zero for a shared resource */
};

/* When there is no room, a reading that had company makes way. */
void readings_add(struct readings *readings, const struct solitude *solitude,
                  struct reading reading);

/* Whether more readings would add nothing. */
bool readings_suffice(const struct readings *readings, const struct solitude *solitude,
                      enum exposure exposure);

/* The low cluster of the readings taken alone; noisy if those are too few. Needs one reading. */
struct result readings_result(const struct readings *readings, const struct solitude *solitude,
                              enum exposure exposure);
