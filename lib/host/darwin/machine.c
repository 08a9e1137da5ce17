#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <stdlib.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/host/darwin/sysctl.h"
#include "lib/host/os.h"

void os_list_cpus(char *out, size_t size)
{
    uint64_t cpus = sysctl_number("hw.logicalcpu_max");

    /* With no affinity masks, a process may use them all. */
    if (cpus > 0)
        text_copy(out, size, "0");
    if (cpus > 1)
        text_append(out, size, "-%" PRIu64, cpus - 1);
}

/* The GPU comes with the chip or the model, and its driver with the build of macOS. */
uint64_t os_gpu_identity(const char *sysfs)
{
    static const char *const names[] = {"machdep.cpu.brand_string", "hw.model", "kern.osversion"};
    uint64_t hash = FNV_START;

    (void)sysfs;
    for (size_t i = 0; i < COUNT(names); i++) {
        char text[128];

        sysctl_text(names[i], text, sizeof text);
        hash = fnv_text(hash, text);
    }
    return hash;
}

bool os_own_directory(char *out, size_t size)
{
    char given[PATH_MAX];
    char path[PATH_MAX];

    return _NSGetExecutablePath(given, &(uint32_t){sizeof given}) == 0 && realpath(given, path) &&
           text_copy(out, size, dirname(path));
}
