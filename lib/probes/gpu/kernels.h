/*
 * The kernels, each described once. docs/gpu.md says what each asks and what one step is.
 *
 * All their float arithmetic is exact, even in f16. So the answer is the same bit for bit whether
 * or not a device fuses, flushes or rounds as IEEE 754 says, and no check needs a tolerance.
 */
#pragma once

#include "lib/probes/gpu/program.h"

/* Beyond this, the largest sums would no longer be exact in f32. */
enum { TRIPS_MAX = 3073 };

/* The size of the bulk memory. No kernel has so many constants. */
enum { ARGUMENT_BULK_WORDS = ARGUMENT_COUNT - 1 };

/* A streaming kernel lays out its memory for so many trips, and may run fewer. */
enum { STREAM_TRIPS = 4 };

struct shape {
    unsigned lanes, chains;
    unsigned interleave; /* streaming: how many threads take turns through one block of memory */
};

struct kernel_spec;

/* Returns the steps that one thread takes in one trip, counting each lane. */
typedef unsigned kernel_builder(struct program *program, const struct kernel_spec *kernel,
                                struct shape shape);

struct kernel_spec {
    const char *key; /* without the device */
    kernel_builder *build;
    enum gpu_type type;
    enum gpu_space space;       /* that it times; SPACE_OUTPUT for none */
    double per_step;            /* operations or bytes, in the figure's unit */
    const struct shape *shapes; /* to try; the last has no lanes */
    uint32_t constants[ARGUMENT_COUNT - ARGUMENT_CONSTANTS];
};

/* Those that stream come last, and of those the ones that write: they spoil the bulk memory. */
extern const struct kernel_spec gpu_kernels[];
extern const size_t gpu_kernel_count;

/* Does next to nothing, for timing a launch. */
extern const struct kernel_spec gpu_idle_kernel;
