#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"

/* Reads until the buffer is full or the file ends. */
static ssize_t read_up_to(int fd, void *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = read(fd, (char *)buffer + done, size - done);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

bool file_read_text(char *out, size_t size, const char *path_format, ...)
{
    char path[PATH_SIZE];
    va_list args;

    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);

    out[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read_up_to(fd, out, size - 1);
    close(fd);
    out[length > 0 ? length : 0] = '\0';
    text_copy(out, size, text_trim(out));
    return out[0] != '\0';
}

static bool read_open_file(int fd, const char *path, size_t limit_bytes, void *(*allocate)(size_t),
                           struct file_content *content, probed_error *error)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return FAIL(error, PROBED_ERROR_DAMAGED, "%s is not a regular file", path);
    if ((uint64_t)status.st_size > limit_bytes)
        return FAIL(error, PROBED_ERROR_LIMIT, "%s is larger than the limit of %zu MiB", path,
                    limit_bytes / MIB);

    void *data = allocate((size_t)status.st_size + 1);
    if (!data)
        return FAIL_MEMORY(error);
    ssize_t size = read_up_to(fd, data, (size_t)status.st_size);
    if (size < 0) {
        error_set_errno(error, "cannot read %s", path);
        free(data);
        return false;
    }
    content->data = data;
    content->size = (size_t)size;
    return true;
}

bool file_read(const char *path, size_t limit_bytes, struct file_content *content,
               probed_error *error)
{
    return file_read_with(malloc, path, limit_bytes, content, error);
}

bool file_read_with(void *(*allocate)(size_t), const char *path, size_t limit_bytes,
                    struct file_content *content, probed_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return FAIL_ERRNO(error, "cannot open %s", path);
    bool ok = read_open_file(fd, path, limit_bytes, allocate, content, error);
    close(fd);
    return ok;
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool file_replace(const char *path, const void *data, size_t size, probed_error *error)
{
    char temporary[PATH_SIZE];
    char target[PATH_SIZE];
    struct stat status;

    /* Renaming would put a plain file in place of a link, or of a device such as /dev/null. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot write %s: it is not a regular file", path);
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && realpath(path, target))
        path = target;
    if (!text_format(temporary, sizeof temporary, "%s.new-XXXXXX", path))
        return FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", path);

    bool ok = fchmod(fd, 0644) == 0 && file_write_all(fd, data, size) && fsync(fd) == 0 &&
              rename(temporary, path) == 0;
    if (!ok) {
        error_set_errno(error, "cannot write %s", path);
        unlink(temporary);
    }
    close(fd);
    return ok;
}

bool file_make_directory(const char *path, probed_error *error)
{
    char partial[PATH_SIZE];
    struct stat status;

    if (!text_copy(partial, sizeof partial, path))
        return FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", path);
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        partial[end] = '\0';
        if (stat(partial, &status) != 0 &&
            (mkdir(partial, 0755) != 0 || chmod(partial, 0755) != 0) && errno != EEXIST)
            return FAIL_ERRNO(error, "cannot create %s", path);
        partial[end] = path[end];
    }
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return FAIL(error, PROBED_ERROR_SYSTEM, "%s is not a directory", path);
    return access(path, W_OK | X_OK) == 0 || FAIL_ERRNO(error, "cannot write in %s", path);
}
