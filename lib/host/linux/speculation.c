#include "lib/host/speculation.h"

#include <sys/prctl.h>

bool os_store_bypass_is_off(void)
{
    int state = prctl(PR_GET_SPECULATION_CTRL, (unsigned long)PR_SPEC_STORE_BYPASS, 0UL, 0UL, 0UL);

    return state > 0 && state & PR_SPEC_PRCTL && !(state & PR_SPEC_ENABLE);
}
