/* The back-off between measurements that gave no good result. A file shares it among processes. */
#pragma once

#include "proto/quality.h"

struct attempts {
    unsigned count;       /* since the last good result */
    enum quality quality; /* of the cached result after the last */
    double elapsed_s;     /* since the last */
    probed_error failure; /* of the last, if it failed */
};

/* Zeroed if there is no such file. */
struct attempts attempts_read(const char *path);
bool attempts_write(const char *path, const struct attempts *attempts, probed_error *error);

/* How long until the next attempt, for a cached result of that quality. 0 if it is due. */
double attempts_wait_s(const struct attempts *attempts, enum quality quality);
