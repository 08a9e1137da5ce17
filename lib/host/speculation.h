/*
 * Speculative store bypass lets a load start before the addresses of earlier stores are known.
 * Linux can turn it off for one process and its children. Before 5.16 it does so for good under any
 * seccomp filter, such as systemd's or Docker's.
 */
#pragma once

#include <stdbool.h>

#define STORE_BYPASS_IS_OFF "speculative store bypass is off for probed, unlike for other programs"

/* Whether this thread lacks it while others have it. If all lack it, the costs are the machine's.
 */
bool os_store_bypass_is_off(void);
