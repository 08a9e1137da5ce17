/* What each format is given. export.c lists them. */
#pragma once

#include <stdio.h>

#include "lib/profile/profile.h"

struct export_job {
    FILE *out; /* in memory, so that a failure leaves no partial output */
    const struct profile *profile;
    const char *compiler; /* NULL for the usual name */
    bool long_loops;
};

typedef bool export_fn(const struct export_job *job, probed_error *error);

export_fn export_json;
export_fn export_csv;
export_fn export_env;
export_fn export_c_header;
export_fn export_gcc;
export_fn export_clang;
export_fn export_plugin; /* which needs no profile */
export_fn export_glibc;
export_fn export_prometheus;
