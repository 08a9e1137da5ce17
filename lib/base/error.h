/*
 * The one error convention: a function that can fail returns false or NULL, and fills in the
 * probed_error that is its last argument. That argument may be NULL.
 */
#pragma once

#include "lib/base/base.h"
#include "probed.h"

PRINTF(3, 4) void error_set(probed_error *error, int code, const char *format, ...);

/* Appends ": " and the text of errno, which it preserves. */
PRINTF(2, 3) void error_set_errno(probed_error *error, const char *format, ...);

/* Puts context before the message, keeping the code. */
PRINTF(2, 3) void error_prefix(probed_error *error, const char *format, ...);

static inline bool error_result(void)
{
    return false;
}

/* For `return FAIL(...)`. They are macros so that static analysis sees the result. */
#define FAIL(...) (error_set(__VA_ARGS__), error_result())
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), error_result())
#define FAIL_WITHIN(...) (error_prefix(__VA_ARGS__), error_result())
#define FAIL_MEMORY(error) FAIL(error, PROBED_ERROR_NO_MEMORY, "out of memory")
