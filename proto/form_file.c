#include "proto/form_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/key.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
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

/* Page faults are most of the time that opening takes, and a huge page saves hundreds. */
static void *allocate(size_t size)
{
    const size_t huge = 2 * MIB;
    size_t covered = (size + huge - huge / 8) / huge * huge; /* a short tail is not worth one */
    void *bytes;

    if (covered == 0)
        return malloc(size);
    if (posix_memalign(&bytes, huge, size_max(size, covered)) != 0)
        return NULL;
    os_prefer_huge_pages(bytes, covered);
    return bytes;
}

/* Read, not mapped: a mapping would change with the file, or raise SIGBUS if that is cut short. */
static bool read_file(const char *path, bool (*check)(const struct form_table *, probed_error *),
                      struct form_file *file, probed_error *error)
{
    struct file_content content;

    if (!file_read_with(allocate, path, FORM_TABLE_SIZE_MAX, &content, error))
        return false;
    *file = (struct form_file){content.data, 0};
    if (accept_bytes(file, content.size, error) && check(file->table, error))
        return true;
    form_file_close(file);
    return FAIL_WITHIN(error, "%s", path);
}

bool form_file_read(const char *path, struct form_file *file, probed_error *error)
{
    return read_file(path, form_table_check, file, error);
}

bool form_file_read_published(const char *path, struct form_file *file, probed_error *error)
{
    return read_file(path, form_table_is_intact, file, error);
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
    if (accept_bytes(file, file->mapped_size, error) && form_table_is_intact(file->table, error))
        return true;
    form_file_close(file);
    return false;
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

bool form_fail_no_kind(const char *kind, const char *known, probed_error *error)
{
    return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                "there is no instruction table for the kind of core \"%.32s\"; the kinds are: %s",
                form_kind_name(kind), known);
}

bool form_file_expect_kind(struct form_file *file, const char *kind, probed_error *error)
{
    const char *found = form_kind_name(form_table_info(file->table)->kind);

    if (text_equal(found, form_kind_name(kind)))
        return true;
    form_fail_no_kind(kind, found, error);
    form_file_close(file);
    return false;
}

static bool find_beside(const char *profile_path, const char *kind, char path[PATH_SIZE])
{
    return paths_saved_instructions(profile_path, kind, path, NULL) &&
           (access(path, F_OK) == 0 || (errno != ENOENT && errno != ENAMETOOLONG));
}

static bool fail_missing(const char *profile_path, const char *kind, char path[PATH_SIZE],
                         probed_error *error)
{
    char known[FORM_KINDS_MAX * FORM_KIND_SIZE] = "";
    char name[DEVICE_SIZE];

    for (size_t rank = 0; rank < FORM_KINDS_MAX; rank++) {
        key_name_device(name, FORM_FIRST_KIND, rank);
        if (find_beside(profile_path, name, path))
            text_append(known, sizeof known, "%s%s", *known ? ", " : "", name);
    }
    if (*known && !form_kind_is_first(kind))
        return form_fail_no_kind(kind, known, error);
    return paths_saved_instructions(profile_path, kind, path, error) &&
           FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s has no instruction table: %s is missing",
                profile_path, path);
}

bool form_file_read_beside(const char *profile_path, const char *kind, struct form_file *file,
                           probed_error *error)
{
    char *path = malloc(PATH_SIZE);
    bool ok =
        (path || FAIL_MEMORY(error)) &&
        (find_beside(profile_path, kind, path) || fail_missing(profile_path, kind, path, error)) &&
        form_file_read(path, file, error) && form_file_expect_kind(file, kind, error);

    free(path);
    return ok;
}

bool form_file_read_saved(const char *path, const char *kind, struct form_file *file,
                          probed_error *error)
{
    char start[sizeof(uint64_t)];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return FAIL_ERRNO(error, "cannot open %s", path);

    ssize_t size = read(fd, start, sizeof start);
    close(fd);
    return size > 0 && form_table_is_image(start, (size_t)size)
               ? form_file_read(path, file, error) &&
                     (!kind || !*kind || form_file_expect_kind(file, kind, error))
               : form_file_read_beside(path, kind, file, error);
}
