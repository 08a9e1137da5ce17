/* A profile's figures and descriptions under names that suit both the shell and C. */
#pragma once

#include "lib/profile/profile.h"

struct symbol {
    char name[sizeof "PROBED_" + KEY_SIZE]; /* PROBED_CPU_1_L2_SIZE for cpu:1.l2.size */
    const char *key;
    const char *text; /* NULL for a figure */
    probed_record record;
};

/*
 * Sorted by name, and ended by an empty one. Fails if two keys would share a name. Release the
 * result with free().
 */
struct symbol *symbols_collect(const struct profile *profile, probed_error *error);
