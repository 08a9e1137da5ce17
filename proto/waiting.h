/* Which figures of a profile are not final, and what they wait for: a field of `status`. */
#pragma once

#include "lib/profile/profile.h"
#include "proto/writer.h"

/* An array of {for, message, keys}, with an entry for each cause that has any keys. */
void waiting_write(struct writer *writer, const struct profile *profile);
