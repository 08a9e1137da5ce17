/* Intel AMX's decisions, apart from the CPU that they are about, so that tests can describe one. */
#pragma once

#include "lib/probes/matrix/unit.h"

struct intel_amx_system {
    uint32_t leaf_7_edx, leaf_7_1_eax; /* of CPUID */
    uint32_t xcr0;
    bool (*request_tiles)(void); /* sets errno if it fails */
};

extern const struct unit intel_amx;

bool intel_amx_enable(const struct intel_amx_system *system, probed_error *why);
size_t intel_amx_list_modes(const struct intel_amx_system *system, struct mode modes[MODES_MAX]);
