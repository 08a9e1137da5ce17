/* Drivers are opened at run time, so that one binary works with any of them or none. */
#pragma once

#include "lib/base/error.h"

/* A function to look up, and where in a struct of function pointers it goes. */
struct driver_symbol {
    const char *name;
    size_t offset;
    const char *older_name; /* tried next; may be NULL */
};

/* The first of the paths, which end with NULL, that opens. Fails with PROBED_ERROR_UNAVAILABLE. */
void *library_open(const char *const *paths, probed_error *error);

bool library_bind(void *library, const struct driver_symbol *symbols, size_t count, void *functions,
                  probed_error *error);
