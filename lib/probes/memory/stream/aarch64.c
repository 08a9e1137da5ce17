#include "lib/probes/memory/stream/template.h"

#define STORE_PAIR(to, first, second) \
    __asm__ volatile("stnp %q1, %q2, [%0]" : : "r"(to), "w"(first), "w"(second) : "memory")

STREAM_ORDINARY(neon, 16, )
STREAM_NONTEMPORAL(neon, , STORE_PAIR, "dmb ishst")

kernel_fn *const *stream_functions(void)
{
    static kernel_fn *const functions[STREAM_KINDS] = STREAM_FUNCTIONS(neon);

    return functions;
}
