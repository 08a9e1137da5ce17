#include "lib/probes/matrix/unit.h"

const struct unit *const matrix_units[] = {NULL};
