#include "lib/host/cpu_flags.h"

#include <string.h>
#include <sys/auxv.h>

#include "lib/base/base.h"

/* The bits are each architecture's own, from the kernel's asm/hwcap.h. */
static const struct {
    const char *arch, *name;
    unsigned long word;
    unsigned bit;
} flags[] = {
    {"aarch64", "atomics", AT_HWCAP, 8},     {"aarch64", "asimdhp", AT_HWCAP, 10},
    {"aarch64", "asimddp", AT_HWCAP, 20},    {"aarch64", "sve", AT_HWCAP, 22},
    {"aarch64", "svebitperm", AT_HWCAP2, 4}, {"aarch64", "svebf16", AT_HWCAP2, 12},
    {"aarch64", "bf16", AT_HWCAP2, 14},      {"riscv64", "v", AT_HWCAP, 'v' - 'a'},
};

bool os_cpu_flag(const char *name)
{
    for (size_t i = 0; i < COUNT(flags); i++)
        if (strcmp(flags[i].arch, PROBED_ARCH) == 0 && strcmp(flags[i].name, name) == 0)
            return getauxval(flags[i].word) >> flags[i].bit & 1;
    return false;
}
