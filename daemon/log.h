/* Lines on standard error, with priorities where that is the journal. */
#pragma once

#include "lib/base/base.h"

PRINTF(1, 2) void log_error(const char *format, ...);
PRINTF(1, 2) void log_warning(const char *format, ...);
PRINTF(1, 2) void log_info(const char *format, ...);

/*
 * calloc() for the daemon's own small structures. If even those cannot be had it exits, as the
 * database is safe at any moment and a supervisor can start it again.
 */
__attribute__((returns_nonnull, malloc)) void *allocate(size_t size);
