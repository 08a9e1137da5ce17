#include "proto/profile_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/paths.h"
#include "proto/user_cache.h"

/* Read, not mapped: a mapping would turn a truncated file into SIGBUS in somebody's compiler. */
struct profile *profile_file_read(const char *path, probed_error *error)
{
    struct file_content content;

    if (!file_read(path, PROFILE_SIZE_MAX, &content, error))
        return NULL;

    struct profile *profile = profile_from_bytes(content.data, content.size, error);
    if (!profile) {
        error_prefix(error, "%s", path);
        free(content.data);
    }
    return profile;
}

bool profile_file_write(const char *path, const struct profile *profile, probed_error *error)
{
    return file_replace(path, profile, profile_size(profile), error);
}

bool profile_file_peek(const char *path, struct profile_summary *summary)
{
    uint64_t start[16];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return false;
    ssize_t size = read(fd, start, sizeof start);
    close(fd);
    return size > 0 && profile_peek(start, (size_t)size, summary);
}

struct profile *profile_file_read_published(const char *path, probed_error *error)
{
    struct profile *image = profile_file_read(path, error);
    char boot_id[BOOT_ID_SIZE];

    if (!image)
        return NULL;
    /* A sandbox without /proc cannot tell, and trusts the file. */
    os_boot_id(boot_id);
    if (!*boot_id || text_equal(boot_id, profile_text(image, "machine.boot_id")))
        return image;
    error_set(error, PROBED_ERROR_NOT_READY, "%s is from another boot", path);
    free(image);
    return NULL;
}

struct profile *profile_file_find_published(const char *chosen_dir)
{
    struct run_dirs dirs = {.chosen = chosen_dir};
    struct profile *profile = NULL;
    char path[PATH_SIZE];

    while (!profile && paths_next_run_dir(&dirs))
        if (paths_profile(dirs.path, path, NULL))
            profile = profile_file_read_published(path, NULL);
    return profile;
}

/* Frees the profile, which may be NULL. */
static double take_nop_rate(struct profile *profile)
{
    double narrowest = 0;

    for (size_t i = 0; profile && i < profile_count(profile); i++) {
        probed_record width = profile_record(profile, i);
        double rate = width.value - width.error;

        if (!key_matches(width.key, "cpu*.issue.width"))
            continue;
        if (width.noisy) {
            narrowest = 0;
            break;
        }
        if (narrowest == 0 || rate < narrowest)
            narrowest = rate;
    }
    free(profile);
    return narrowest;
}

double profile_file_nop_rate(const char *chosen_dir)
{
    double rate = take_nop_rate(profile_file_find_published(chosen_dir));
    char path[PATH_SIZE];

    return rate == 0 && user_cache_find(path) ? take_nop_rate(profile_file_read(path, NULL)) : rate;
}
