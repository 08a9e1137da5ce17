/*
 * Times one compiled kernel. Its dispatches start tiny and double, so none takes much over 40 ms
 * on any device. A rate counts only if the output is right and the time grows with the trips.
 */
#pragma once

#include "lib/probes/gpu/device.h"
#include "lib/probes/gpu/kernels.h"
#include "lib/timing/estimate.h"

/* Growth stops at the first dispatch that takes this long. */
#define TRIAL_LONGEST_S 0.02

struct trial {
    struct device *device;
    struct gpu_kernel *kernel;
    struct program program;
    const struct matrix_form *form; /* in place of the program */
    uint32_t arguments[ARGUMENT_COUNT];

    double work; /* of one thread in one trip */
    double target_s;
    unsigned group_size;
    unsigned groups_max, trips_max;
    unsigned units; /* that should all get the same number of groups */

    unsigned groups, trips;
    double seconds;
};

/* These compile the kernel. */
bool trial_prepare(struct trial *trial, struct device *device, const struct kernel_spec *kernel,
                   struct shape shape, probed_error *error);
bool trial_prepare_matrix(struct trial *trial, struct device *device,
                          const struct matrix_form *form, probed_error *error);

/* Runs it once with so many groups and trips, and compares some threads' output with the host's. */
bool trial_check(struct trial *trial, unsigned groups, unsigned trips, probed_error *error);

/* Finds a size worth timing. Then trial_rough_rate() is good enough to choose between shapes. */
bool trial_grow(struct trial *trial, probed_error *error);
double trial_rough_rate(const struct trial *trial);

/* In billions a second. A time that does not grow fails with PROBED_ERROR_LIMIT. */
bool trial_measure(struct trial *trial, struct estimate *rate, probed_error *error);

/* A typical time, from samples that a busy machine can only have slowed. Sorts them. */
bool trial_typical_time(double *seconds, size_t count, struct estimate *time, probed_error *error);
