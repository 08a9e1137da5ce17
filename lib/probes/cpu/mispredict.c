#include "lib/probes/cpu/mispredict.h"

#include "lib/base/random.h"

/* Some 5,000 branches, so that the share of them that is missed varies by only about 1%. */
static const double SAMPLE_NS = 16e3;

/* Taken as often as the random ones are, so that only prediction differs. */
static const uint32_t ALTERNATING = 0x55555555;

static bool counts_right(void)
{
    struct branches branches = {.varying = UINT32_MAX};
    uint64_t random = 0;
    uint64_t expected = 0;

    for (int i = 0; i < 3; i++)
        expected += (uint64_t)__builtin_popcount((uint32_t)random_next(&random));
    scalar_branches(&branches, 3);
    return branches.taken == expected;
}

bool mispredict_subject(struct mispredict *state, struct subject *subject)
{
    /* No predictor does better than half on coin flips. */
    double misses_per_trip = BRANCHES_PER_TRIP / 2.0;

    *state = (struct mispredict){.random.varying = UINT32_MAX, .regular.fixed = ALTERNATING};
    *subject = (struct subject){.kernel = {scalar_branches, &state->random, misses_per_trip},
                                .control = {scalar_branches, &state->regular, misses_per_trip},
                                .readings.precision = PRECISION_COARSE,
                                .sample_ns = SAMPLE_NS};
    return counts_right();
}
