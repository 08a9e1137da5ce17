#include "proto/form_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "proto/paths.h"

/* The file holds bytes that have not been checked. */
static bool accept_bytes(struct form_file *file, size_t size, probed_error *error)
{
    if (!form_table_is_old(file->table, size))
        return form_table_from_bytes(file->table, size, error);

    struct form_table *upgraded = form_table_upgrade(file->table, size, error);
    form_file_close(file);
    file->table = upgraded;
    return upgraded;
}

bool form_file_read(const char *path, struct form_file *file, probed_error *error)
{
    struct file_content content;

    if (!file_read(path, FORM_TABLE_SIZE_MAX, &content, error))
        return false;
    *file = (struct form_file){content.data, 0};
    if (accept_bytes(file, content.size, error) && form_table_check(file->table, error))
        return true;
    form_file_close(file);
    return FAIL_WITHIN(error, "%s", path);
}

/* Closes the descriptor. */
static bool map(int fd, struct form_file *file, probed_error *error)
{
    struct stat status;
    void *bytes = MAP_FAILED;

    if (fstat(fd, &status) == 0)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        error_set_errno(error, "cannot read it");
    close(fd);
    if (bytes == MAP_FAILED)
        return false;
    *file = (struct form_file){bytes, (size_t)status.st_size};
    if (accept_bytes(file, file->mapped_size, error))
        return true;
    form_file_close(file);
    return false;
}

bool form_file_map(const char *path, struct form_file *file, probed_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return FAIL_ERRNO(error, "cannot open %s", path);
    return map(fd, file, error) || FAIL_WITHIN(error, "%s", path);
}

bool form_file_map_copy(const char *directory, const struct form_table *table,
                        struct form_file *file)
{
    char path[PATH_SIZE];

    text_format(path, sizeof path, "%s/instructions.XXXXXX", directory);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return false;
    unlink(path);
    file_write_all(fd, table, form_table_size(table)); /* a part of one is refused below */
    return map(fd, file, NULL);
}

void form_file_rest(const struct form_file *file)
{
    if (file->mapped_size)
        madvise((void *)file->table, file->mapped_size, MADV_DONTNEED);
}

void form_file_close(struct form_file *file)
{
    if (file->mapped_size)
        munmap((void *)file->table, file->mapped_size);
    else
        free((void *)file->table);
    *file = (struct form_file){0};
}

bool form_file_write(const char *path, const struct form_table *table, probed_error *error)
{
    return file_replace(path, table, form_table_size(table), error);
}

bool form_file_beside(const char *profile_path, char out[PATH_SIZE], probed_error *error)
{
    return text_format(out, PATH_SIZE, "%s" SAVED_TABLE_SUFFIX, profile_path) ||
           FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", profile_path);
}

bool form_file_read_beside(const char *profile_path, struct form_file *file, probed_error *error)
{
    char path[PATH_SIZE];

    if (!form_file_beside(profile_path, path, error))
        return false;
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENAMETOOLONG))
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s has no instruction table: %s is missing",
                    profile_path, path);
    return form_file_read(path, file, error);
}

bool form_file_read_saved(const char *path, struct form_file *file, probed_error *error)
{
    char start[sizeof(uint64_t)];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return FAIL_ERRNO(error, "cannot open %s", path);

    ssize_t size = read(fd, start, sizeof start);
    close(fd);
    return size > 0 && form_table_is_image(start, (size_t)size)
               ? form_file_read(path, file, error)
               : form_file_read_beside(path, file, error);
}
