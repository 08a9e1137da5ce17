#include "lib/probes/matrix/units/aarch64/units.h"

const struct unit *const matrix_units[] = {&apple_amx, &arm_sme, NULL};
