#include "proto/profile_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/file.h"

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
