/* probed --once: measures with no socket and no database, and shows progress on a terminal. */
#pragma once

#include <uv.h>

#include "daemon/options.h"

/* Prints the profile even if a group failed, and then fails with that group's reason. */
bool once_run(uv_loop_t *loop, const struct options *options, probed_error *error);
