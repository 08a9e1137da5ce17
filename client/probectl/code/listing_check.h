/* Finds the listings that would be misread. */
#pragma once

#include "lib/base/error.h"

/* Fails on one of another architecture, in an unknown layout, or not in its addresses' order. */
bool listing_check(const char *text, const char *arch, probed_error *error);

/* Whether it has operands that a linker has yet to fill in, and so hides which are the same. */
bool listing_has_blank_operands(const char *text, bool uses_relocations);
