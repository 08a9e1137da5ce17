/* Whole files, read under a limit and replaced atomically. */
#pragma once

#include <sys/stat.h>

#include "lib/base/error.h"

enum { PATH_SIZE = 4096 };

/* Reads the start of a small system file as trimmed text. False if it is unreadable or empty. */
PRINTF(3, 4) bool file_read_text(char *out, size_t size, const char *path_format, ...);

struct file_content {
    void *data; /* from malloc() */
    size_t size;
};

/* Reads a regular file. A pipe or device is refused, since reading it could block for ever. */
bool file_read(const char *path, size_t limit_bytes, struct file_content *content,
               probed_error *error);

/* The same into memory from `allocate`, which free() must accept. */
bool file_read_with(void *(*allocate)(size_t), const char *path, size_t limit_bytes,
                    struct file_content *content, probed_error *error);

/* Readers see the old file or the new, never a part. The result is readable by everyone. */
bool file_replace(const char *path, const void *data, size_t size, probed_error *error);

bool file_write_all(int fd, const void *data, size_t size);

/* Like `mkdir -p`, with mode 0755 whatever the umask. Fails unless the result is writable. */
bool file_make_directory(const char *path, probed_error *error);
