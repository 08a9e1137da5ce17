/* The live figures of one kind of core: its real clock, and its multiply-add peaks. */
#pragma once

#include "lib/probes/measuring_context.h"

void peaks_measure_clock(struct measuring_context *measuring);

/* For each type that the core has: on one core, then on all of the kind. And the clock again. */
bool peaks_measure(struct measuring_context *measuring, probed_error *error);
