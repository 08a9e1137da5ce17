/* The names of registers, as far as they help to find mistakes in assembly. */
#pragma once

#include "lib/base/base.h"

/* Of x86-64 or AArch64, in any case. */
bool register_is_named(const char *text, size_t length);

/* Whether it is an x86-64 register, or one slip of the finger away from one. */
bool register_is_near(const char *name);
