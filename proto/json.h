/* MessagePack values as JSON text, and back. Apart from the rest of proto/, as libprobed has no
 * Jansson. */
#pragma once

#include <stdio.h>

#include "proto/value.h"
#include "proto/writer.h"

enum json_layout { JSON_INDENTED, JSON_ONE_LINE };

/* Prints the value and a line end. */
bool json_print(FILE *out, const msgpack_object *value, enum json_layout layout,
                probed_error *error);

/* The same, indented, for a value that is still encoded. */
bool json_print_bytes(FILE *out, const struct writer *value, probed_error *error);

/* Appends a JSON text's value, with its keys sorted. It is UTF-8, or UTF-16 with a BOM. */
bool json_read(const char *text, size_t size, struct writer *out, probed_error *error);
