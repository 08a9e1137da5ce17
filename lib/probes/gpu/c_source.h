/* Prints a program in a language that is close to C: OpenCL C, or Metal's. */
#pragma once

#include "lib/base/error.h"
#include "lib/probes/gpu/program.h"

/*
 * The prelude ends with the kernel's signature, and defines what differs between languages:
 *
 *     CONVERT(type, x)  BITCAST(type, x)  SPLAT(type, x)  LANE(x, hex_digit)  BARRIER()
 *     DEVICE  CONSTANT  GROUP          address spaces
 *     THREAD  LOCAL_THREAD  GROUP_SIZE
 *     ARGUMENT(index)
 *     output  table  bulk  constant_table          pointers to uint
 *
 * The macros USES_F16 and USES_F64 come before it, as 0 or 1. Release the result with free().
 */
char *c_source_print(const struct program *program, const char *prelude, probed_error *error);
