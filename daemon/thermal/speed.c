#include "daemon/thermal/speed.h"

#include <math.h>
#include <stdint.h>

#include "lib/base/clock.h"

/* The best of a few, since an interrupt or a neighbour only ever slows one. */
enum { TRIES = 5, STEPS = 100000 };

double speed_check(void)
{
    double best_s = INFINITY;
    uintptr_t sum = 0;
    uintptr_t step = 1;

    for (int try = 0; try < TRIES; try++) {
        double start_s = clock_seconds(CLOCK_MONOTONIC_RAW);

#pragma GCC unroll 20
        for (int i = 0; i < STEPS; i++) {
            sum += step;
            __asm__ volatile("" : "+r"(sum), "+r"(step));
        }
        best_s = fmin(best_s, clock_seconds(CLOCK_MONOTONIC_RAW) - start_s);
    }
    return best_s > 0 ? STEPS / best_s : 0;
}
