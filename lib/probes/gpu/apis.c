#include "lib/probes/gpu/api.h"

#define ADDRESS(name) &gpu_##name,
const struct gpu_api *const gpu_apis[] = {GPU_APIS(ADDRESS) NULL};
