/* Saving a profile, with its instruction table beside it. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/table/form_table.h"

/* `forms` may be NULL. */
bool saved_profile_write(const char *path, const struct profile *profile,
                         const struct form_table *forms, probed_error *error);
