#include <stddef.h>

#include "lib/timing/counter.h"

const struct counter *counter_hardware(void)
{
    return NULL;
}
