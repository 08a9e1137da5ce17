/* Prints the name of the counter that a tick chooses, once it has advanced. Needs only libc. */
#include <stdio.h>

#include "lib/timing/tick.h"

int main(void)
{
    struct tick tick;

    tick_init(&tick, counter_hardware());
    uint64_t start = tick_now(&tick);
    while (tick_interval(start, tick_now(&tick)) == 0)
        continue;
    puts(tick.counter.name);
    return 0;
}
