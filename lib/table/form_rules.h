/* What a table must satisfy, and how a new measurement joins it. */
#pragma once

#include "lib/table/form_table.h"

/* False if no core could have these costs. The message says which, and why. */
bool form_is_plausible(const struct form_entry *entry, probed_error *error);

/* For a form that has no final costs yet: `fresh` becomes the better of the two. */
void form_merge(const struct form_entry *known, struct form_entry *fresh);

/* After the reading that raises a doubt, this many more must contradict a cost to replace it. */
enum { FORM_RECHECKS = 8 };

/*
 * Hysteresis, for a form with costs from an earlier measurement. A cost keeps its value while clean
 * readings come near it, and its error grows to cover them. A reading that contradicts it, or a
 * failure, only marks it as noisy, unless that is the last recheck. Even then
 * only a far cost replaces it, and a nearer one is covered by its error. The use of resources is
 * kept, and is to be learned again if a cost changes. `costs` are those of `fresh`, which is
 * changed in place, and have room for COSTS_MAX.
 */
void form_recheck(const struct form_entry *known, struct form_entry *fresh, struct cost *costs,
                  bool is_last);

/* Whether it needs no measuring for the table with this information to be settled. */
bool form_is_settled(const struct form_entry *entry, const struct form_table_info *info);

/* A copy whose costs are all to be measured again. Release it with free(). */
struct form_table *form_table_outdate(const struct form_table *table, double now,
                                      probed_error *error);
