/* Saving a profile, with its instruction table beside it. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/table/form_table.h"

/* Each table is saved under the name of its kind of core. Any may be NULL. */
bool saved_profile_write(const char *path, const struct profile *profile,
                         const struct form_table *const *tables, size_t count, probed_error *error);
