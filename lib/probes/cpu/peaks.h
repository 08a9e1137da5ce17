/* The live figures of one kind of core: its real clock, and its multiply-add peaks. */
#pragma once

#include "lib/probes/station.h"

void peaks_measure_clock(struct station *station);

/* For each type that the core has: on one core, then on all of the kind. And the clock again. */
bool peaks_measure(struct station *station, probed_error *error);
