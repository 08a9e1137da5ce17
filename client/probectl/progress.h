/* One line on standard error that says what is being measured. Only on a terminal. */
#pragma once

#include "proto/value.h"

struct progress {
    bool visible;
    double started_s;
};

struct progress progress_start(void);
void progress_show(const struct progress *progress, const msgpack_object *status);
void progress_end(const struct progress *progress);
