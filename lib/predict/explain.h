/* Puts an analysis into words. */
#pragma once

#include "lib/predict/predict.h"

/* Sets the bounds, the resource and the limit, once the cycles are known. */
void explain_limit(struct prediction *prediction);

void explain_assumptions(struct prediction *prediction);

/* Whether a value that the code does not show may make it quicker. */
bool explain_has_cheaper_case(const struct analysis *analysis);

/* Whether the model was checked on no such loop. No generated one scatters its stores. */
bool explain_is_beyond_fit(const struct analysis *analysis);
