/* The memory curve: latency and bandwidth by the size of the working set. */
#pragma once

#include "lib/profile/profile.h"

enum { CURVE_POINTS_MAX = 128 };

struct curve_point {
    double bytes, latency_ns, bandwidth; /* the last is 0 where it was not measured */
};

/* Smallest first. Returns how many the device has. */
size_t curve_collect(const struct profile *profile, const char *device,
                     struct curve_point points[CURVE_POINTS_MAX]);

/* As bars on standard output, if the device has a curve. */
bool curve_print(const struct profile *profile, const char *device, probed_error *error);
