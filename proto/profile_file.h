/* A profile on disk: the one that the daemon publishes, or a saved one. */
#pragma once

#include "lib/profile/profile.h"

/* Release the result with free(). */
struct profile *profile_file_read(const char *path, probed_error *error);
bool profile_file_write(const char *path, const struct profile *profile, probed_error *error);

/* Reads only the summary, unchecked. */
bool profile_file_peek(const char *path, struct profile_summary *summary);
