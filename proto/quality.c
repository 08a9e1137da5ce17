#include "proto/quality.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "proto/connection.h"
#include "proto/machine.h"
#include "proto/paths.h"
#include "proto/profile_file.h"
#include "proto/user_cache.h"

/* Firmware settings, memory and a cloud host's neighbours change under the same chip. */
static const double OLD_AFTER_S = 30 * 86400;

/* What a result is worth at most, if a group has not been measured. */
static const struct {
    const char *prefix;
    enum quality quality;
} groups[] = {
    {"cpu", QUALITY_PARTIAL},
    {"mem", QUALITY_PARTIAL},
    {"cpu.matrix", QUALITY_UNSETTLED},
};

/* The list is as os_list_cpus() writes it. */
static size_t count_cpus(const char *list)
{
    size_t count = 0;
    char *end;

    for (;; list = end + 1) {
        size_t first = strtoul(list, &end, 10);

        if (text_starts(end, " CPUs"))
            return first;
        count += *end == '-' ? strtoul(end + 1, &end, 10) - first + 1 : 1;
        if (*end != ',')
            return count;
    }
}

static bool is_from_fewer_cpus(const struct profile *profile)
{
    const char *list = profile_text(profile, "machine.cpus");

    return *list && count_cpus(list) < os_usable_cpu_count();
}

static enum quality judge_groups(const struct profile *profile)
{
    struct profile_gap gap;

    for (size_t group = 0; group < COUNT(groups); group++)
        for (size_t i = 0; profile_gap(profile, i, &gap); i++)
            if (text_equal(gap.prefix, groups[group].prefix) &&
                (gap.code == GAP_PENDING || gap.code == GAP_DISABLED || gap.code == GAP_FAILED))
                return groups[group].quality;
    return QUALITY_GOOD;
}

static bool is_old(const struct profile *profile, const char *path)
{
    struct stat status;

    return strtol(profile_text(profile, "machine.method"), NULL, 10) <
               strtol(MACHINE_METHOD, NULL, 10) ||
           (stat(path, &status) == 0 && clock_wall() - (double)status.st_mtime > OLD_AFTER_S);
}

static enum quality judge(const struct profile *profile, const char *path, const char *table_path,
                          enum peek_depth depth)
{
    if (!profile || is_from_fewer_cpus(profile))
        return QUALITY_NONE;

    enum quality of_groups = judge_groups(profile);
    if (of_groups == QUALITY_PARTIAL)
        return QUALITY_PARTIAL;

    struct form_table_summary table = form_table_peek(table_path, depth);
    if (!table.has_costs && !table.is_final)
        return QUALITY_NO_TABLE;
    if (of_groups != QUALITY_GOOD || !table.is_final || !profile_summary(profile).settled)
        return QUALITY_UNSETTLED;
    return is_old(profile, path) ? QUALITY_OLD : QUALITY_GOOD;
}

/* On the heap, since a library's caller may have little stack. */
struct places {
    struct run_dirs dirs;
    char profile[PATH_SIZE], table[PATH_SIZE];
};

enum quality quality_of_saved(const char *path, enum peek_depth depth)
{
    char *table_path = malloc(PATH_SIZE);
    struct profile *profile = table_path && paths_saved_instructions(path, NULL, table_path, NULL)
                                  ? profile_file_read(path, NULL)
                                  : NULL;
    enum quality quality = judge(profile, path, table_path, depth);

    free(profile);
    free(table_path);
    return quality;
}

enum quality quality_of_published(const char *chosen_dir)
{
    struct places *places = calloc(1, sizeof *places);
    struct profile *profile = NULL;

    if (!places)
        return QUALITY_NONE;
    places->dirs.chosen = chosen_dir;
    while (!profile && paths_next_run_dir(&places->dirs))
        if (paths_profile(places->dirs.path, places->profile, NULL) &&
            paths_instructions(places->dirs.path, NULL, places->table, NULL))
            profile = profile_file_read_published(places->profile, NULL);

    enum quality quality = judge(profile, places->profile, places->table, PEEK_HEADER);
    free(profile);
    free(places);
    return quality;
}

bool quality_find_cache(char out[PATH_SIZE])
{
    if (!user_cache_find(out))
        return false;

    struct profile *profile = profile_file_read(out, NULL);
    bool is_foreign = profile && is_from_fewer_cpus(profile);
    free(profile);
    return !is_foreign;
}

/* The cheapest questions come first, since every open asks. */
bool quality_prefers_cache(const char *chosen_dir, double timeout_s)
{
    if (!user_cache_exists())
        return false;

    enum quality published = quality_of_published(chosen_dir);
    char *path = published == QUALITY_GOOD ? NULL : malloc(PATH_SIZE);
    bool is_better =
        path && user_cache_find(path) && quality_of_saved(path, PEEK_HEADER) > published;

    free(path);
    return is_better && !connection_finds_daemon(chosen_dir, clock_monotonic() + timeout_s);
}
