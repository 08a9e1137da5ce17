/* An open GPU, with the memory that the kernels share. */
#pragma once

#include "lib/probes/gpu/api.h"
#include "lib/probes/gpu/evaluate.h"

enum { THREADS_MAX = 1 << 21 };

struct device {
    const struct gpu_api *api;
    struct gpu_driver *driver;
    enum gpu_kind kind;
    struct gpu_limits limits;

    uint32_t *staging;
    size_t staging_bytes, bulk_bytes;
    bool bulk_filled;
    uint32_t salt; /* differs for each dispatch, so that an old output never passes for a new one */
    bool warm;     /* it has been busy long enough to raise its clock */
    bool lost;     /* the driver failed at work, and may do nothing right again */
};

/* Opens one of the loaded driver's devices, and takes a small part of its free memory. */
bool device_open(struct device *device, size_t index, uint64_t host_free_bytes,
                 probed_error *error);

/* Fails unless there was room for bulk memory that no cache can hold. */
bool device_has_room(const struct device *device, probed_error *error);

void device_fill_staging(struct device *device);
bool device_fill_bulk(struct device *device, probed_error *error);

/* As the API's own, but these notice a lost device and a clock that makes no sense. */
bool device_copy(struct device *device, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error);
bool device_run(struct device *device, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error);

bool device_check(struct device *device, const struct answer *answer, probed_error *error);
