#include "lib/host/quota.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* Version 1 of cgroups spells "no limit" as nearly 2^63. */
static const double UNLIMITED_BYTES = 0x1p62;

/* The number at a position in a file. Infinite for "max", -1 and anything unreadable. */
static double read_limit(const char *directory, const char *name, int position)
{
    char text[64];
    char *rest = text;
    const char *word = NULL;
    double number;

    file_read_text(text, sizeof text, "%s/%s", directory, name);
    for (int i = 0; i <= position; i++)
        word = strsep(&rest, " ");
    return word && text_to_number(word, &number) && number > 0 ? number : INFINITY;
}

static void apply_group(const char *directory, double *cores, double *memory)
{
    double shares[] = {read_limit(directory, "cpu.max", 0) / read_limit(directory, "cpu.max", 1),
                       read_limit(directory, "cpu.cfs_quota_us", 0) /
                           read_limit(directory, "cpu.cfs_period_us", 0)};

    for (size_t i = 0; i < COUNT(shares); i++)
        if (shares[i] > 0)
            *cores = fmin(*cores, shares[i]);
    *memory = fmin(*memory, read_limit(directory, "memory.max", 0));
    *memory = fmin(*memory, read_limit(directory, "memory.high", 0));
    *memory = fmin(*memory, read_limit(directory, "memory.limit_in_bytes", 0));
}

/* Every ancestor's limit holds too. In a container, the mount is often one of the ancestors. */
static void apply_hierarchy(const char *root, const char *controllers, char *path, double *cores,
                            double *memory)
{
    for (char *slash = path + strlen(path); slash; slash = strrchr(path, '/')) {
        char directory[PATH_SIZE];

        *slash = '\0';
        text_format(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root, controllers, path);
        apply_group(directory, cores, memory);
    }
}

static double available_memory(const char *root)
{
    static const char label[] = "MemAvailable:";
    char text[512];

    file_read_text(text, sizeof text, "%s/proc/meminfo", root);
    const char *line = strstr(text, label);
    return line ? strtod(line + strlen(label), NULL) * KIB : INFINITY;
}

struct quota os_quota(const char *root)
{
    double memory = available_memory(root);
    double cores = INFINITY;
    char text[8192];
    char *rest = text;

    /* Lines are "id:controllers:path". Version 2 names no controllers. */
    file_read_text(text, sizeof text, "%s/proc/self/cgroup", root);
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");

        if (line)
            apply_hierarchy(root, controllers, line, &cores, &memory);
    }
    return (struct quota){cores, memory < UNLIMITED_BYTES ? (uint64_t)memory : 0};
}
