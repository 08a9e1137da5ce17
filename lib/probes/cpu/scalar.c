#include "lib/probes/cpu/scalar.h"

#include "lib/base/random.h"

void scalar_window(void *unused, uint64_t trips)
{
    volatile double source = 1.7;
    volatile double sink;

    (void)unused;
    while (trips--) {
        double x = source;

        /* Some 100 cycles in few instructions, so that the window fills before any scheduler. */
        sink = 1.1 / (1.2 / (1.3 / (1.4 / (1.5 / (1.6 / (1.8 / (1.9 / x)))))));
        __asm__ volatile(".rept 140\nnop\n.endr");
    }
    (void)sink;
}

void scalar_branches(void *context, uint64_t trips)
{
    struct branches *branches = context;
    struct branches local = *branches;

    while (trips--) {
        uint32_t bits = ((uint32_t)random_next(&local.random) & local.varying) | local.fixed;

#pragma GCC unroll 32
        for (unsigned i = 0; i < BRANCHES_PER_TRIP; i++) {
            if (bits >> i & 1) {
                local.taken++;
                __asm__ volatile("" : "+r"(local.taken)); /* or it would become a select */
            }
        }
    }
    *branches = local;
}
