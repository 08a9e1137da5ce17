/* The advice.* keys: decisions made from the figures, so that no client needs logic of its own. */
#pragma once

#include "lib/profile/draft.h"

/* Adds the advice that the draft supports. The rest gets a gap that names what is lacking. */
void advice_derive(struct draft *draft);
