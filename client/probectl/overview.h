/* A profile's main figures as small tables, and what is unavailable and why. */
#pragma once

#include "lib/profile/profile.h"

bool overview_print(const struct profile *profile, probed_error *error);
