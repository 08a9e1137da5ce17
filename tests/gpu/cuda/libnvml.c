/* A test double of libnvidia-ml.so.1, for the first GPU of libcuda.c. */
#include <string.h>

#include "lib/probes/gpu/api/cuda/driver.h"
#include "tests/gpu/cuda/scenario.h"

#define DECLARE(name, suffix, parameters) int nvml##name##suffix parameters;
NVML_FUNCTIONS(DECLARE)

enum { UNINITIALISED = 1, NOT_FOUND = 6 };

struct nvml_device {
    bool ready;
};

static nvml_device gpu;

int nvmlInit_v2(void)
{
    int result = (int)setting("FAKE_CUDA_NVML_ERROR", 0);

    gpu.ready = result == 0;
    return result;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, nvml_device **device)
{
    *device = &gpu;
    return !gpu.ready ? UNINITIALISED : strcmp(bus, "0000:3b:00.0") == 0 ? 0 : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo(nvml_device *device, struct nvml_memory *memory)
{
    *memory = (struct nvml_memory){MEMORY_TOTAL_BYTES, memory_free_bytes(),
                                   MEMORY_TOTAL_BYTES - memory_free_bytes()};
    return device->ready ? 0 : UNINITIALISED;
}
