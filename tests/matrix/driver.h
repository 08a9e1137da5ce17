#pragma once

#include "lib/probes/matrix/unit.h"
#include "tests/matrix/model.h"

/* The unit to test, or NULL and why not. Each architecture has its own way in. */
const struct unit *driver_unit(unsigned model, const char *family, probed_error *error);
