#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/host/darwin/sysctl.h"
#include "lib/host/os.h"

void os_cpu_identity(const char *sysfs, struct cpu_identity *identity)
{
    uint64_t microcode = sysctl_number("machdep.cpu.microcode_version"); /* only Intel's have one */

    (void)sysfs;
    *identity = (struct cpu_identity){0};
    sysctl_text("machdep.cpu.brand_string", identity->name, sizeof identity->name);
    text_format(identity->id, sizeof identity->id, "0x%08" PRIx32 ":%" PRIu32,
                (uint32_t)sysctl_number("hw.cpufamily"),
                (uint32_t)sysctl_number("hw.cpusubfamily"));
    if (microcode > 0)
        text_format(identity->microcode, sizeof identity->microcode, "0x%" PRIx64, microcode);
}
