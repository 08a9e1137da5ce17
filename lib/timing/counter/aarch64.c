#include "lib/timing/counter.h"

static uint64_t read_virtual_count(void)
{
    uint64_t count;

    __asm__ volatile("isb\n\tmrs %0, cntvct_el0\n\tisb" : "=r"(count) : : "memory");
    return count;
}

const struct counter *counter_hardware(void)
{
    static const struct counter generic_timer = {"cntvct_el0", read_virtual_count};

    return &generic_timer;
}
