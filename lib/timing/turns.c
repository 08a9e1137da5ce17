#include "lib/timing/turns.h"

#include <math.h>

#include "lib/timing/estimate.h"

/* In logarithms, so that the slowest kernel alone does not decide which rounds were quick. */
static double slowness(const double *round_ns, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += round_ns[i] > 0 ? log(round_ns[i]) : INFINITY;
    return sum;
}

bool turns_summarise(const double *ns, size_t rounds, size_t count, double *medians_ns)
{
    double of_round[TURNS_ROUNDS_MAX];
    double sorted[TURNS_ROUNDS_MAX];
    size_t whole = 0;

    for (size_t round = 0; round < rounds; round++)
        if (isfinite(of_round[round] = slowness(ns + round * count, count)))
            sorted[whole++] = of_round[round];
    if (whole == 0)
        return false;
    estimate_sort(sorted, whole);

    double limit = sorted[whole / 3];
    for (size_t i = 0; i < count; i++) {
        size_t taken = 0;

        for (size_t round = 0; round < rounds; round++)
            if (of_round[round] <= limit)
                sorted[taken++] = ns[round * count + i];
        medians_ns[i] = estimate_median(sorted, taken).value;
    }
    return true;
}
