#include <inttypes.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/host/darwin/sysctl.h"
#include "lib/host/os.h"

void os_cpu_identity(const char *sysfs, struct cpu_identity *identity)
{
    uint64_t microcode = sysctl_number("machdep.cpu.microcode_version"); /* only Intel's have one */
    uint64_t cpus = sysctl_number("hw.logicalcpu_max");

    (void)sysfs;
    *identity = (struct cpu_identity){0};
    sysctl_text("machdep.cpu.brand_string", identity->name, sizeof identity->name);
    text_format(identity->id, sizeof identity->id, "0x%08" PRIx32 ":%" PRIu32,
                (uint32_t)sysctl_number("hw.cpufamily"),
                (uint32_t)sysctl_number("hw.cpusubfamily"));
    if (microcode > 0)
        text_format(identity->microcode, sizeof identity->microcode, "0x%" PRIx64, microcode);
    /* With no affinity masks, a process may use them all. */
    if (cpus > 0)
        text_copy(identity->cpus, sizeof identity->cpus, "0");
    if (cpus > 1)
        text_append(identity->cpus, sizeof identity->cpus, "-%" PRIu64, cpus - 1);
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
