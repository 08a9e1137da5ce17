#include <stdlib.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

/* The fields of /proc/cpuinfo that tell one model from another, on x86, Arm, RISC-V and POWER. */
static const char *const id_fields[] = {
    "vendor_id", "cpu family",   "model",     "stepping", "CPU implementer", "CPU variant",
    "CPU part",  "CPU revision", "mvendorid", "marchid",  "mimpid",          "revision",
};
static const char *const name_fields[] = {"model name", "uarch", "cpu", "cpu model"};

/* Reads only the first processor's entry: the whole file is slow to make on a large machine. */
static void read_cpuinfo(struct cpu_identity *identity)
{
    enum { ENTRY_BYTES = 4096 };
    char *text = malloc(ENTRY_BYTES); /* a library's caller may have a small stack */
    char *rest = text;
    char *line;

    if (!text)
        return;
    file_read_text(text, ENTRY_BYTES, "/proc/cpuinfo");
    while ((line = strsep(&rest, "\n")) && *line) {
        const char *name = text_trim(strsep(&line, ":"));
        const char *value = line ? text_trim(line) : "";

        if (text_index(name, id_fields, COUNT(id_fields)) >= 0)
            text_append(identity->id, sizeof identity->id, "%s%s", *identity->id ? ":" : "", value);
        else if (text_index(name, name_fields, COUNT(name_fields)) >= 0)
            text_copy(identity->name, sizeof identity->name, value);
        else if (text_equal(name, "microcode"))
            text_copy(identity->microcode, sizeof identity->microcode, value);
    }
    free(text);
}

void os_cpu_identity(const char *sysfs, struct cpu_identity *identity)
{
    char version[sizeof identity->microcode];

    *identity = (struct cpu_identity){0};
    read_cpuinfo(identity);
    if (file_read_text(version, sizeof version, "%s/devices/system/cpu/cpu0/microcode/version",
                       sysfs))
        text_copy(identity->microcode, sizeof identity->microcode, version);
}
