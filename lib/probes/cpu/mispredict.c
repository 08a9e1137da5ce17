#include "lib/probes/cpu/mispredict.h"

#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/probes/cpu/scalar.h"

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

void mispredict_measure(struct station *station, struct pace pace)
{
    struct branches random = {.varying = UINT32_MAX};
    struct branches regular = {.fixed = ALTERNATING};
    struct subject subjects[] = {
        {.kernel = {scalar_branches, &random, BRANCHES_PER_TRIP}, .sample_ns = SAMPLE_NS},
        {.kernel = {scalar_branches, &regular, BRANCHES_PER_TRIP}, .warm_ns = SAMPLE_NS},
    };
    struct result missed;
    struct result predicted;
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.mispredict.penalty", station->device);
    if (!station_wants(station, key))
        return;
    if (!counts_right()) {
        probe_put_wrong_result(station->probe, key);
        return;
    }
    sampler_run(&station->sampler, subjects, COUNT(subjects), pace);
    if (!station_result(station, &subjects[0], key, &missed) ||
        !station_result(station, &subjects[1], key, &predicted))
        return;

    /* No predictor does better than half on coin flips. */
    struct estimate extra = {missed.cycles.value - predicted.cycles.value,
                             missed.cycles.error + predicted.cycles.error,
                             missed.cycles.noisy || predicted.cycles.noisy};
    probe_put(station->probe, estimate_scaled(extra, 2), "%s", key);
}
