#include "lib/timing/turns.h"

#include <math.h>

double turns_quicker(double a_ns, double b_ns)
{
    return a_ns > 0 && b_ns > 0 ? fmin(a_ns, b_ns) : fmax(a_ns, b_ns);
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
