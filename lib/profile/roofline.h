/* The roofline: work takes as long as the slower of its arithmetic and its memory traffic. */
#pragma once

#include "lib/profile/profile.h"

/* Fails if the work makes no sense, or with the reason why a ceiling that it needs is absent. */
bool roofline_predict(const struct profile *profile, const probed_work *work,
                      probed_prediction *prediction, probed_error *error);
