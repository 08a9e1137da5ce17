#include "lib/probes/matrix/search.h"

/* Nearer than this to the peak, more would buy nothing that a compiler could see. */
static const double ENOUGH = 0.95;

size_t search_next_threads(size_t threads, size_t most)
{
    size_t next = threads < 4               ? threads + 1
                  : threads & (threads - 1) ? threads / 3 * 4
                                            : threads / 2 * 3;

    return threads < most ? size_min(next, most) : 0;
}

size_t search_best(const struct estimate *rates, size_t count)
{
    size_t best = 0;

    for (size_t i = 1; i < count; i++)
        if (rates[i].value > rates[best].value)
            best = i;
    return best;
}

size_t search_knee(const struct estimate *rates, size_t count)
{
    double enough = ENOUGH * rates[search_best(rates, count)].value;
    size_t knee = 0;

    while (rates[knee].value < enough)
        knee++;
    return knee;
}
