#include "lib/host/design.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"

/* Without the stepping or revision, which make no other design. */
static const char *const design_fields[] = {"vendor_id", "cpu family", "model",   "CPU implementer",
                                            "CPU part",  "mvendorid",  "marchid", "uarch"};
static const unsigned long long MIDR_DESIGN = 0xff00fff0;

static void read_cpuinfo(const char *root, struct design *designs, size_t count)
{
    char path[PATH_SIZE];
    char *line = NULL;
    size_t cpu = count;

    text_format(path, sizeof path, "%s/proc/cpuinfo", root);
    FILE *file = fopen(path, "re");
    for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
        char *value = line;
        const char *name = text_trim(strsep(&value, ":"));

        if (!value) /* an old kernel has one more entry, for all of them */
            cpu = count;
        else if (text_equal(name, "processor"))
            cpu = strtoul(value, NULL, 10);
        else if (cpu < count && text_index(name, design_fields, COUNT(design_fields)) >= 0)
            designs[cpu].id = fnv_text(designs[cpu].id, text_trim(value));
    }
    free(line);
    if (file)
        fclose(file);
}

/* An Intel hybrid has a performance unit for each design, with a list such as "0-3,8". */
static void read_unit(const char *root, const char *unit, const char *type, unsigned rank,
                      struct design *designs, size_t count)
{
    char list[4096];
    char *rest = list;

    if (!file_read_text(list, sizeof list, "%s/sys/devices/%s/cpus", root, unit))
        return;
    for (char *range, *end; (range = strsep(&rest, ","));) {
        size_t first = strtoul(range, &end, 10);
        size_t last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;

        for (size_t cpu = first; end != range && cpu <= last && cpu < count; cpu++) {
            designs[cpu].id = fnv_text(designs[cpu].id, unit);
            designs[cpu].rank = rank;
            text_copy(designs[cpu].type, sizeof designs[cpu].type, type);
        }
    }
}

void os_read_designs(const char *root, struct design *designs, size_t count)
{
    char midr[32];

    read_cpuinfo(root, designs, count);
    for (size_t cpu = 0; cpu < count; cpu++)
        if (file_read_text(midr, sizeof midr,
                           "%s/sys/devices/system/cpu/cpu%zu/regs/identification/midr_el1", root,
                           cpu))
            designs[cpu].id = strtoull(midr, NULL, 16) & MIDR_DESIGN;
    read_unit(root, "cpu_core", "IntelCore", 3, designs, count);
    read_unit(root, "cpu_atom", "IntelAtom", 2, designs, count);
    read_unit(root, "cpu_lowpower", "IntelAtom", 1, designs, count);
}
