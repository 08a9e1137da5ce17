#include "lib/probes/cpu/op.h"
#include "lib/probes/memory/stream/template.h"

#define STORE_PAIR(mnemonic, to, first, second)              \
    __asm__ volatile(mnemonic " %2, %0\n" mnemonic " %3, %1" \
                     : "=m"((to)[0]), "=m"((to)[1])          \
                     : "v"(first), "v"(second))
#define OLD_STORE_PAIR(to, first, second) STORE_PAIR("movntdq", to, first, second)
#define VEX_STORE_PAIR(to, first, second) STORE_PAIR("vmovntdq", to, first, second)

#define SSE2 __attribute__((target("sse2")))
#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f")))

STREAM_ORDINARY(xmm, 16, SSE2)
STREAM_ORDINARY(ymm, 32, AVX2)
STREAM_ORDINARY(zmm, 64, AVX512)
STREAM_NONTEMPORAL(xmm, SSE2, OLD_STORE_PAIR, "sfence")
STREAM_NONTEMPORAL(ymm, AVX2, VEX_STORE_PAIR, "sfence")
STREAM_NONTEMPORAL(zmm, AVX512, VEX_STORE_PAIR, "sfence")

kernel_fn *const *stream_functions(void)
{
    static kernel_fn *const widths[][STREAM_KINDS] = {STREAM_FUNCTIONS(xmm), STREAM_FUNCTIONS(ymm),
                                                      STREAM_FUNCTIONS(zmm)};

    return widths[cpu_has_named("avx512f") ? 2 : cpu_has_named("avx2") ? 1 : 0];
}
