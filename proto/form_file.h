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

/* Only for a published file, which is replaced and never cut short: that would raise SIGBUS. */
bool form_file_map(const char *path, struct form_file *file, probed_error *error);

/* Maps a copy that has no name, so that nobody can cut it short. The directory holds it. */
bool form_file_map_copy(const char *directory, const struct form_table *table,
                        struct form_file *file);

/* Lets the system take back the pages of a mapped one, until they are next read. */
void form_file_rest(const struct form_file *file);

void form_file_close(struct form_file *file);

bool form_file_write(const char *path, const struct form_table *table, probed_error *error);

/* Where the table that belongs with a saved profile is. */
bool form_file_beside(const char *profile_path, char out[PATH_SIZE], probed_error *error);

/* Reads the table that belongs with a saved profile. Fails with UNAVAILABLE if there is none. */
bool form_file_read_beside(const char *profile_path, struct form_file *file, probed_error *error);

/* Reads a saved table, given its own path or its profile's. */
bool form_file_read_saved(const char *path, struct form_file *file, probed_error *error);
