/* hwloc knows only two kinds of Apple core, whereas these sysctls list every one. */
#include "lib/host/design.h"

#include "lib/base/text.h"
#include "lib/host/darwin/sysctl.h"

static uint64_t level_number(unsigned level, const char *field)
{
    char name[64];

    text_format(name, sizeof name, "hw.perflevel%u.%s", level, field);
    return sysctl_number(name);
}

/* Level 0 is the fastest, and the slowest cores have the lowest numbers. */
void os_read_designs(const char *root, struct design *designs, size_t count)
{
    unsigned levels = (unsigned)sysctl_number("hw.nperflevels");
    char name[64];
    size_t cpu = 0;

    (void)root;
    for (unsigned level = levels; level-- > 0;) {
        struct design design = {.id = level + 1,
                                .rank = levels - level,
                                .l1d_bytes = level_number(level, "l1dcachesize"),
                                .l2_bytes = level_number(level, "l2cachesize"),
                                .l2_cores = (unsigned)level_number(level, "cpusperl2")};

        text_format(name, sizeof name, "hw.perflevel%u.name", level);
        sysctl_text(name, design.type, sizeof design.type);
        for (uint64_t left = level_number(level, "logicalcpu_max"); left > 0 && cpu < count; left--)
            designs[cpu++] = design;
    }
}
