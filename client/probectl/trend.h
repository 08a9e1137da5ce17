/* One figure's history in brief: a sparkline, and its range in each thermal state. */
#pragma once

#include "proto/value.h"

/* From the result of `history` with a key. */
bool trend_print(const msgpack_object *runs, probed_error *error);
