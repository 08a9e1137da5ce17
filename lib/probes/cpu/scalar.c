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

/* Spelled out, as gcc will not unroll it. Without the assembly it would become a select. */
#define BRANCH(bit)                               \
    if (bits >> (bit)&1) {                        \
        local.taken++;                            \
        __asm__ volatile("" : "+r"(local.taken)); \
    }
#define TWO_BRANCHES(bit) BRANCH(bit) BRANCH((bit) + 1)
#define EIGHT_BRANCHES(bit)                                                                       \
    do {                                                                                          \
        TWO_BRANCHES(bit) TWO_BRANCHES((bit) + 2) TWO_BRANCHES((bit) + 4) TWO_BRANCHES((bit) + 6) \
    } while (0)

void scalar_branches(void *context, uint64_t trips)
{
    struct branches *branches = context;
    struct branches local = *branches;

    while (trips--) {
        uint32_t bits = ((uint32_t)random_next(&local.random) & local.varying) | local.fixed;

        EIGHT_BRANCHES(0);
        EIGHT_BRANCHES(8);
        EIGHT_BRANCHES(16);
        EIGHT_BRANCHES(24);
    }
    *branches = local;
}
