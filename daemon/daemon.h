/*
 * The daemon: starts its parts, connects them, and stops them. Calls go from left to right, and
 * news comes back through callbacks.
 *
 *     daemon -> methods, events, restore -> coordinator -> scheduler, runners, publishers, archive
 */
#pragma once

#include <uv.h>

#include "daemon/options.h"

/* Serves until SIGTERM or SIGINT. */
bool daemon_run(uv_loop_t *loop, const struct options *options, probed_error *error);
