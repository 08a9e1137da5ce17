/* What a table must satisfy, and how a new measurement joins it. */
#pragma once

#include "lib/table/form_table.h"

/* False if no core could have these costs. The message says which, and why. */
bool form_is_plausible(const struct form_entry *entry, probed_error *error);

/*
 * Hysteresis. A clean cost keeps its value while new readings agree with it, and is never replaced
 * by a noisy one. A disturbance only slows, so a faster cost is taken at once. A slower one, or a
 * failure, only puts the old costs in doubt: they stay, marked as noisy, and the next run decides.
 * The old use of resources serves until it is learned again. `costs` are those of `fresh`, which is
 * changed in place, and have room for COSTS_MAX.
 */
void form_merge(const struct form_entry *known, struct form_entry *fresh, struct cost *costs);

/* Whether it needs no measuring for the table with this information to be settled. */
bool form_is_settled(const struct form_entry *entry, const struct form_table_info *info);

/* A copy whose costs are all to be measured again. Release it with free(). */
struct form_table *form_table_outdate(const struct form_table *table, double now,
                                      probed_error *error);
