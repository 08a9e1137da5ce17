/* The listings of objdump, gdb, perf annotate and Go, which give each instruction an address. */
#pragma once

#include "client/probectl/program/program.h"

enum disassembly { DISASSEMBLY_NONE, DISASSEMBLY_WITH_BYTES, DISASSEMBLY_WITHOUT_BYTES };

enum disassembly disassembly_detect(const char *text);

/* From its bytes. Release the program with program_free() in any case. */
bool disassembly_read(const char *text, const char *arch, struct program *program,
                      probed_error *error);

/* As assembly with the same line numbers, for free(). NULL if there is no memory. */
char *disassembly_to_assembly(const char *text);

/* The listing's address for a place in what was assembled from that; or else the offset. */
uint64_t disassembly_address(const struct program *program, const struct section *section,
                             uint64_t offset);
