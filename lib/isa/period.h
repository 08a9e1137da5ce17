/* The part of a kernel's loop that repeats. Private to lib/isa. */
#pragma once

#include "lib/isa/kernel.h"

enum { PERIOD_MAX = 24 };

struct period {
    size_t start, end; /* in the code */
    size_t copies[PERIOD_MAX];
    unsigned copy_count;
};

/* Decodes it, and fails unless each copy is the form and waits for just what the recipe says. */
bool period_verify(const struct period *period, const struct code *code,
                   const struct isa_form *form, struct recipe recipe, probed_error *error);
