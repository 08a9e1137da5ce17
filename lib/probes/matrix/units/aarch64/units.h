#pragma once

#include "lib/probes/matrix/unit.h"

extern const struct unit apple_amx, arm_sme;

/* Bits 5 to 9 of an Apple AMX instruction word. */
enum amx_op {
    AMX_LDX = 0,
    AMX_LDY = 1,
    AMX_STX = 2,
    AMX_STZ = 5,
    AMX_FMA64 = 10,
    AMX_FMA32 = 12,
    AMX_MAC16 = 14,
    AMX_FMA16 = 15,
    AMX_SET_CLR = 17,
    AMX_VECINT = 18,
    AMX_VECFP = 19,
    AMX_MATINT = 20,
    AMX_MATFP = 21,
};

/* All the modes of the latest generation. */
size_t apple_amx_list_modes(struct mode modes[MODES_MAX]);
