/* Figures that follow from others by arithmetic. Stable ones derive only from stable ones. */
#pragma once

#include "lib/profile/table.h"

/* Replaces every derived figure in the table. */
void derive_all(struct table *table);
