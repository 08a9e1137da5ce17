/* Tells a binary from text, and reads either. */
#pragma once

#include "client/probectl/program/program.h"

/* The path may be "-". A binary goes into the program. Text is for free(), and is plain UTF-8. */
bool code_file_read(const char *path, struct program *program, char **text, probed_error *error);

/* The same for bytes that are no ELF file. */
bool code_file_to_text(const char *bytes, size_t size, char **text, probed_error *error);
