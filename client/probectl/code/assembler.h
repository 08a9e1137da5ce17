/* Assembles a block with the system's `as`, or with ARCH-linux-gnu-as for another architecture. */
#pragma once

#include "client/probectl/code/listing.h"
#include "lib/isa/block.h"

/* A failure carries the assembler's own message. */
bool assembler_run(const char *arch, struct assembly_text source, uint8_t bytes[BLOCK_BYTES_MAX],
                   size_t *size, probed_error *error);
