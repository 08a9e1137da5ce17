#include "lib/timing/counter.h"

/* Not rdcycle, which raises SIGILL from Linux 6.6. */
static uint64_t read_time(void)
{
    uint64_t time;

    __asm__ volatile("fence\n\trdtime %0\n\tfence" : "=r"(time) : : "memory");
    return time;
}

const struct counter *counter_hardware(void)
{
    static const struct counter timer = {"rdtime", read_time};

    return &timer;
}
