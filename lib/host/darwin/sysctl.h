/* Reading sysctls by name. Inline, since the files that use it are linked apart. */
#pragma once

#include <sys/sysctl.h>

#include "lib/base/base.h"

/* Empty if there is none, or if it does not fit. */
static inline void sysctl_text(const char *name, char *out, size_t size)
{
    size_t length = size - 1;

    if (sysctlbyname(name, out, &length, NULL, 0) != 0)
        length = 0;
    out[length] = '\0';
}

/* 0 if there is none. Every Mac is little-endian, so this reads 32-bit values too. */
static inline uint64_t sysctl_number(const char *name)
{
    uint64_t number = 0;
    size_t size = sizeof number;

    return sysctlbyname(name, &number, &size, NULL, 0) == 0 ? number : 0;
}
