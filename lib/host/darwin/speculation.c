#include "lib/host/speculation.h"

/* Nothing that starts probed turns it off. */
bool os_store_bypass_is_off(void)
{
    return false;
}
