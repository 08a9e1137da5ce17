#include "lib/timing/turns.h"

#include <math.h>
#include <string.h>

/* In logarithms, so that the slowest kernel alone does not decide which rounds were quick. */
static double slowness(const double *round_ns, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += round_ns[i] > 0 ? log(round_ns[i]) : INFINITY;
    return sum;
}

void turns_add(struct turns *turns, const double *round_ns)
{
    double ours = slowness(round_ns, turns->count);
    size_t slot = 0;

    if (!isfinite(ours))
        return;
    if (turns->kept < TURNS_KEPT) {
        slot = turns->kept++;
    } else {
        for (size_t i = 1; i < TURNS_KEPT; i++)
            if (turns->slowness[i] > turns->slowness[slot])
                slot = i;
        if (ours >= turns->slowness[slot])
            return;
    }
    turns->slowness[slot] = ours;
    memcpy(turns->ns + slot * turns->count, round_ns, turns->count * sizeof *round_ns);
}

double turns_median_ns(const struct turns *turns, size_t kernel)
{
    double ns[TURNS_KEPT];

    for (size_t round = 0; round < turns->kept; round++)
        ns[round] = turns->ns[round * turns->count + kernel];
    return estimate_median(ns, turns->kept).value;
}

struct estimate turns_combine(const struct estimate *passes)
{
    double values[TURNS_PASSES];
    double errors[TURNS_PASSES];

    for (size_t i = 0; i < TURNS_PASSES; i++) {
        values[i] = passes[i].value;
        errors[i] = passes[i].error;
    }

    struct estimate cost = estimate_median(values, TURNS_PASSES);
    cost.error += estimate_median(errors, TURNS_PASSES).value;
    return cost;
}
