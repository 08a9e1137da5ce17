/* A profile on disk: the one that the daemon publishes, or a saved one. */
#pragma once

#include "lib/profile/profile.h"

/* Release the result with free(). */
struct profile *profile_file_read(const char *path, probed_error *error);
bool profile_file_write(const char *path, const struct profile *profile, probed_error *error);

/* Reads only the summary, unchecked. */
bool profile_file_peek(const char *path, struct profile_summary *summary);

/* Reads a daemon's file, unless it is from another boot. Release the result with free(). */
struct profile *profile_file_read_published(const char *path, probed_error *error);

/* The same from the first run directory that has one; or NULL. */
struct profile *profile_file_find_published(const char *chosen_dir);

/* The no-ops a cycle that the profile proves for every kind of core, or 0. It asks no socket. */
double profile_file_nop_rate(const char *chosen_dir);
