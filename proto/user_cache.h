/* Where probed_open_or_measure() keeps a saved profile, for this user and machine. */
#pragma once

#include "lib/base/file.h"

/* The profile's path, whether or not it exists. Makes its directory. */
bool user_cache_prepare(char out[PATH_SIZE], probed_error *error);

/* Whether the user has the directory. Most do not, and need not pay for identifying the chip. */
bool user_cache_exists(void);

/* The profile's path, if there is one and it belongs to this user. */
bool user_cache_find(char out[PATH_SIZE]);
