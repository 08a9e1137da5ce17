/* Assembles with the system's `as`, or with ARCH-linux-gnu-as for another architecture. */
#pragma once

#include "client/probectl/code/source_file.h"
#include "client/probectl/program/program.h"

/* A failure names its line. Release the program with program_free() in any case. */
bool assembler_run(const char *arch, struct source_text source, struct program *program,
                   probed_error *error);

/* The index of the statement that one of source_file.h's labels stands for, or SIZE_MAX. */
size_t assembler_label_index(struct source_text source, const char *name, const char *prefix);
