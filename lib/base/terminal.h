/* What a person at a terminal can be shown. */
#pragma once

#include "lib/base/base.h"

/* Whether it is a terminal that takes escape sequences. */
bool terminal_is_capable(int fd);

/* In characters; SIZE_MAX if it is no terminal, or does not say. */
size_t terminal_width(int fd);

/* One line on standard error, in place of the last; "" erases it. Only on such a terminal. */
void terminal_show_status(const char *text);
