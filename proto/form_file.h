/* An instruction table on disk: the one that the daemon publishes, or a saved one. */
#pragma once

#include "lib/base/file.h"
#include "lib/table/form_table.h"

/* A table, and how to release it. Zeroed, it holds none. */
struct form_file {
    const struct form_table *table;
    size_t mapped_size; /* 0 if it is from malloc() */
};

/* Reads and checks the whole file. */
bool form_file_read(const char *path, struct form_file *file, probed_error *error);

/* The same, but quicker: it trusts the entries of a table whose checksum is right. */
bool form_file_read_published(const char *path, struct form_file *file, probed_error *error);

/* Maps a copy that has no name, so that nobody can cut it short. The directory holds it. */
bool form_file_map_copy(const char *directory, const struct form_table *table,
                        struct form_file *file);

/* Lets the system take back the pages of a mapped one, until they are next read. */
void form_file_rest(const struct form_file *file);

void form_file_close(struct form_file *file);

bool form_file_write(const char *path, const struct form_table *table, probed_error *error);

/* `known` lists the kinds that there are. Always false, for `return`. */
bool form_fail_no_kind(const char *kind, const char *known, probed_error *error);

/* Closes the table and fails, unless it is of this kind of core. */
bool form_file_expect_kind(struct form_file *file, const char *kind, probed_error *error);

/*
 * Reads a table that belongs with a saved profile. Fails with UNAVAILABLE if there is none, and
 * with BAD_PARAMS if there are only those of other kinds.
 */
bool form_file_read_beside(const char *profile_path, const char *kind, struct form_file *file,
                           probed_error *error);

/* Reads a saved table, given its profile's path or its own, which needs no kind. */
bool form_file_read_saved(const char *path, const char *kind, struct form_file *file,
                          probed_error *error);
