#include "lib/probes/cpu/scalar.h"

#include "lib/base/random.h"

/* Spelled out, as gcc will not unroll it. The assembly keeps the adds apart. */
#define ADD(sum, step) \
    (sum) += (step);   \
    __asm__ volatile("" : "+r"(sum));
#define FOUR_TIMES(code) code code code code

void scalar_chain(void *unused, uint64_t trips)
{
    uintptr_t sum = 0;
    uintptr_t step = 1; /* in a register, since some cores fold immediates as they rename */

    (void)unused;
    __asm__ volatile("" : "+r"(step));
    while (trips--) {
        FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(ADD(sum, step) ADD(sum, step))))
    }
}

/* Some 100 cycles in few instructions, so that the window fills before any scheduler. */
#define DIVIDE_THEN_PAD(nops)                                                        \
    do {                                                                             \
        sink = 1.1 / (1.2 / (1.3 / (1.4 / (1.5 / (1.6 / (1.8 / (1.9 / source))))))); \
        __asm__ volatile(".rept " #nops "\nnop\n.endr");                             \
    } while (0)

void scalar_window(void *unused, uint64_t trips)
{
    volatile double source = 1.7;
    volatile double sink;

    (void)unused;
    while (trips--) {
        DIVIDE_THEN_PAD(48);
        DIVIDE_THEN_PAD(96);
        DIVIDE_THEN_PAD(192);
        DIVIDE_THEN_PAD(384);
        DIVIDE_THEN_PAD(768);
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
