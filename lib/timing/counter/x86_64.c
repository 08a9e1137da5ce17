#include <cpuid.h>
#include <stdbool.h>
#include <stddef.h>

#include "lib/timing/counter.h"

static uint64_t read_tsc(void)
{
    uint32_t low;
    uint32_t high;

    __asm__ volatile("lfence\n\trdtsc\n\tlfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

const struct counter *counter_hardware(void)
{
    static const struct counter tsc = {"rdtsc", read_tsc};
    unsigned eax, ebx, ecx, edx;

    /* Hypervisors hide the invariant bit so that guests can migrate, and keep the rate anyway. */
    bool invariant = __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && edx >> 8 & 1;
    bool virtual = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx >> 31;
    return invariant || virtual ? &tsc : NULL;
}
