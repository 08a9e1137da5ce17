/* What a mispredicted branch costs over a predicted one. */
#pragma once

#include "lib/probes/station.h"

void mispredict_measure(struct station *station, struct pace pace);
