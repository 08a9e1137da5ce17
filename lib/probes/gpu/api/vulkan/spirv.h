/*
 * Prints a program as a compute shader. The arguments are its push constants, and each space up to
 * SPACE_CONSTANT is the binding of that number in set 0. That last one is a uniform buffer, packed
 * as tightly as the others, so a program that reads it needs uniformBufferStandardLayout.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/probes/gpu/program.h"

enum { SPIRV_LANES_MAX = 4, SPIRV_BINDING_COUNT = SPACE_CONSTANT + 1 };

#define SPIRV_ENTRY_POINT "main"

/* Release the result with free(). */
uint32_t *spirv_print(const struct program *program, unsigned group_size, size_t *size_bytes,
                      probed_error *error);
