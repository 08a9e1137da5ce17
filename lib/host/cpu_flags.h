/* CPU features that only the OS can vouch for. Needs only libc, like the kernels that ask. */
#pragma once

#include <stdbool.h>

/* By the name that Linux gives it in /proc/cpuinfo. False for a name that the OS does not know. */
bool os_cpu_flag(const char *name);

/* Asks for this process to be allowed Intel AMX's tile registers. Sets errno if it is not. */
bool os_request_tiles(void);
