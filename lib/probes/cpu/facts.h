/* What the system says about a kind of core. A fact that it does not give is left out. */
#pragma once

#include "lib/probes/probe.h"

void facts_report(struct probe *probe, size_t kind_rank);
