/* The registry: what each key means, its unit, whether it is stable, and how it is rounded. */
#pragma once

#include "lib/profile/draft.h"

enum rounding {
    ROUND_DIGITS, /* three significant digits */
    ROUND_CYCLES, /* as above, but to n or 1/n where that is within 1% */
    ROUND_WHOLE,
};

struct metric {
    const char *class; /* of device */
    const char *glob;  /* for the rest of the key */
    const char *unit;
    bool stable;
    enum rounding rounding;
    double low, high; /* outside these, a figure is a fault of the probe */
    const char *description;
};

/* NULL for a key that the registry does not know. */
const struct metric *metric_find(const char *key);

/* The largest error that says anything. A difference, or a count that may be 0, has no limit. */
double metric_error_limit(const struct metric *metric, double value);

/* Gives a figure its unit and stability, rounds it, and widens its error by what rounding moved. */
void metric_apply(const struct metric *metric, struct figure *figure);
