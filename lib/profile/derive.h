/* Figures that follow from others by arithmetic. Stable ones derive only from stable ones. */
#pragma once

#include "lib/profile/draft.h"

/* Replaces every derived figure in the draft. */
void derive_all(struct draft *draft);
