/* Running generated code. Each OS has a folder that provides this. */
#pragma once

#include "lib/base/error.h"

/* Memory that is never writable and executable at once. It starts writable. Free it by munmap(). */
void *os_code_map(size_t size, probed_error *error);
bool os_code_make_writable(void *code, size_t size, probed_error *error);
bool os_code_make_executable(void *code, size_t size, probed_error *error);

/*
 * From now on the process can compute, keep time, and use the descriptors that it has. On Linux it
 * can do nothing else, such as open a file or a socket, or start a process.
 */
bool os_enter_sandbox(probed_error *error);
