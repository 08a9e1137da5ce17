/* MessagePack values as JSON text. Apart from the rest of proto/, as libprobed has no Jansson. */
#pragma once

#include <stdio.h>

#include "proto/value.h"

enum json_layout { JSON_INDENTED, JSON_ONE_LINE };

/* Prints the value and a line end. */
bool json_print(FILE *out, const msgpack_object *value, enum json_layout layout,
                probed_error *error);
