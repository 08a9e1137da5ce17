/* Decides, when the daemon starts, which stored figures still hold and which to measure again. */
#pragma once

#include "daemon/cycle.h"

/* The cycle already holds stored->state. */
bool restore_state(struct cycle *cycle, const struct stored_state *stored, probed_error *error);
