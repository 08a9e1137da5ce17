/* Public structs that can grow, for libprobed and libprobed-code. */
#pragma once

#include "lib/base/error.h"

enum { TIMEOUT_DEFAULT_MS = 100 };

/* A size of 0 is a caller who forgot it. Every release's struct has at least the first's fields. */
#define OPTIONS_FIRST_SIZE (offsetof(probed_options, run_dir) + sizeof(const char *))
#define WORK_FIRST_SIZE (offsetof(probed_work, device_to_host) + sizeof(double))

/*
 * Copies between our version of a public struct and the caller's, which is from whichever release
 * it was built against. Fields that the source lacks become zero.
 */
void copy_versioned(void *to, size_t to_size, const void *from, size_t from_size);

/* The caller's options with defaults filled in. */
probed_options options_complete(const probed_options *given);
