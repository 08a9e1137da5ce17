/* Bytes as people write them: "4801d8", "48 01 D8", "0x48, 0x1, 0xd8" or "\x48\x01\xd8". */
#pragma once

#include "lib/base/error.h"

bool hex_parse(const char *text, size_t length, uint8_t *bytes, size_t capacity, size_t *size,
               probed_error *error);
