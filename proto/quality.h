/* How good a result is that no daemon keeps current: a stopped daemon's files, or the user's own.
 */
#pragma once

#include "lib/base/file.h"
#include "lib/table/peek.h"

/* From the worst to the best. Each is named after the result's worst fault. */
enum quality {
    QUALITY_NONE,     /* missing, damaged, or measured on fewer CPUs than the caller may use */
    QUALITY_PARTIAL,  /* it lacks the cpu or the memory group */
    QUALITY_NO_TABLE, /* no instruction has a cost */
    QUALITY_UNSETTLED,
    QUALITY_OLD,
    QUALITY_GOOD,
};

/* Of a saved profile and the table beside it. */
enum quality quality_of_saved(const char *path, enum peek_depth depth);

/* Of the first run directory that has a profile. */
enum quality quality_of_published(const char *chosen_dir);

/* As user_cache_find(), but not one from fewer CPUs than the caller may use. */
bool quality_find_cache(char out[PATH_SIZE]);

/* Whether the user's own result is better than the published files, and no daemon is listening. */
bool quality_prefers_cache(const char *chosen_dir, double timeout_s);
