/*
 * The figures of one device, as numbered tasks. Each stands alone, so that after a crash another
 * process can go on with the next.
 */
#pragma once

#include "lib/base/key.h"
#include "lib/probes/gpu/device.h"
#include "lib/probes/gpu/kernels.h"
#include "lib/timing/estimate.h"

struct gpu_result {
    struct estimate estimate;
    const char *instruction; /* that a matrix peak was reached with */
};

/* The task's key, without the device. False past the last task. */
bool survey_key(struct device *device, size_t task, char key[KEY_SIZE]);
bool survey_run(struct device *device, size_t task, struct gpu_result *result, probed_error *error);

/* The rate of the kernel's best shape. */
bool survey_kernel(struct device *device, const struct kernel_spec *kernel,
                   struct gpu_result *result, probed_error *error);
