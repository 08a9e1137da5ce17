/* A matrix unit's whole grid as CSV: every mode, accumulator count, spacing and thread count. */
#pragma once

#include <stdio.h>

#include "lib/probes/matrix/unit.h"
#include "lib/probes/team.h"

struct sweep {
    const struct unit *unit;
    const char *filter; /* part of the names of the modes to run, as a glob */
    double point_s;
    const struct cores *cores;
    size_t threads; /* at most */
    const struct tick *tick;
    FILE *out;
    FILE *progress;

    /* The sweep's own. */
    struct workspace *workspaces;
};

struct point {
    const struct mode *mode;
    unsigned accumulators;
    enum spacing spacing;
    size_t threads;
};

/* The unit of a family, "amx" or "sme", that this chip has; or NULL and why not. */
const struct unit *sweep_find_unit(const char *family, probed_error *error);

bool sweep_run(struct sweep *sweep, probed_error *error);

/* Runs one point and writes its row. A stint is the trips between looks at the clock; 0 chooses. */
bool sweep_point(const struct sweep *sweep, struct point point, uint64_t stint,
                 probed_error *error);
