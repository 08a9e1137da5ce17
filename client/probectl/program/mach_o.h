/* The object files that Apple's assembler writes. */
#pragma once

#include "client/probectl/program/program.h"

bool mach_o_is_object(const void *bytes, size_t size);

/* The bytes must outlast the program, and are changed. */
bool mach_o_read(struct program *program, uint8_t *bytes, size_t size, probed_error *error);
