/* Kernels in the Metal Shading Language. Release each text with free(). */
#pragma once

#include "lib/probes/gpu/api.h"

#define METAL_KERNEL_NAME "probe"

/* The indices of a kernel's buffers. Each of enum gpu_buffer is at its own value. */
enum { METAL_SLOT_CONSTANT_TABLE = BUFFER_COUNT, METAL_SLOT_ARGUMENTS };

struct metal_form {
    struct matrix_form form;
    const char *input; /* the type of an element of A and B */
    bool needs_bfloat;
};

/* Those that need bfloat come last. */
extern const struct metal_form metal_forms[];
extern const size_t metal_form_count;

char *metal_print_program(const struct program *program, probed_error *error);
char *metal_print_matrix(const struct metal_form *form, probed_error *error);
