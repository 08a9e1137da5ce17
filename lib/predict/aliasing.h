/*
 * Finds the loads that read what the block has stored. It runs the block on made-up values: sums
 * are computed, and any other result is a hash of its inputs. So addresses meet only where the code
 * shows that they must, and different pointers are taken not to alias.
 */
#pragma once

#include "lib/predict/step.h"

void aliasing_find(struct step *steps, size_t count);
