/* Text files as editors and shells save them. */
#pragma once

#include "lib/base/file.h"

/* From UTF-8 with or without a BOM, or UTF-16 with one. The result is terminated. */
bool encoding_to_utf8(const char *text, size_t size, struct file_content *utf8,
                      probed_error *error);
