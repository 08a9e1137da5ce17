/* ELF files and their DWARF, through elfutils. A system without that gets no_elf.c. */
#pragma once

#include "client/probectl/program/program.h"

#define BINARY_SIZE_MAX (2048 * MIB)

enum { SOURCE_SIZE = 256 };

/* The descriptor stays the caller's. Release the program with program_free() in any case. */
bool elf_read(struct program *program, int fd, const char *path, probed_error *error);
void elf_close(struct debug *debug);

/* As "FILE:LINE", relative to where it was compiled. False if there is no such information. */
bool elf_find_source(const struct program *program, const struct section *section, size_t offset,
                     char source[SOURCE_SIZE]);
