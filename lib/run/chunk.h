/*
 * Some forms that are generated and timed together. A chunk is large enough to fill any idle moment
 * with work, and small enough that little is lost if the worker is stopped.
 */
#pragma once

#include "lib/isa/guard.h"
#include "lib/run/evaluate.h"
#include "lib/table/form_table.h"
#include "lib/timing/recording.h"
#include "lib/timing/sampler.h"

enum { CHUNK_KERNELS = 8000 };

struct chunk_form {
    const struct isa_form *form; /* NULL for a filler */
    size_t first, count;         /* of its kernels */
    probed_error failure;
};

/* The kernels start with one for each helper. */
struct chunk {
    struct data data;
    struct code code;
    struct chunk_form forms[CHUNK_KERNELS];
    struct timed_kernel kernels[CHUNK_KERNELS];
    struct guarded_kernel calls[CHUNK_KERNELS];
    struct subject subjects[CHUNK_KERNELS];
    char keys[CHUNK_KERNELS][RECORDING_KEY_SIZE];
    size_t form_count, kernel_count;
    struct estimate helpers[HELPER_COUNT];
};

struct chunk *chunk_create(probed_error *error);
void chunk_destroy(struct chunk *chunk);

/* Empties it. */
bool chunk_begin(struct chunk *chunk, probed_error *error);

/* Generates a form's kernels. False if there is no room for them. */
bool chunk_add(struct chunk *chunk, const struct isa_form *form);

bool chunk_measure(struct chunk *chunk, struct sampler *sampler, double max_wait_ns,
                   probed_error *error);

/* A form's costs, or why it has none. The entry lasts until the chunk begins again. */
struct form_entry chunk_result(struct chunk *chunk, size_t index, struct cost costs[COSTS_MAX]);

/* Kernels for the model. A chunk holds either these or forms. */

/* Whether it has room for so many more. */
bool chunk_has_room(const struct chunk *chunk, size_t kernels);

/* Each returns the kernel, whose cycles are for one step and stay 0 if it cannot be timed. */
const struct timed_kernel *chunk_add_filler(struct chunk *chunk, const struct filler *filler,
                                            size_t vector_bytes);
const struct timed_kernel *chunk_add_mix(struct chunk *chunk, const struct isa_form *form,
                                         const struct filler *filler, double least_cycles);
