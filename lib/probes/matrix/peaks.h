/* One unit on one kind of core: the peak for each type, and what it takes to reach it. */
#pragma once

#include "lib/probes/matrix/unit.h"
#include "lib/probes/measuring_context.h"

bool matrix_peaks_measure(struct measuring_context *measuring, const struct unit *unit,
                          probed_error *error);
