/* What a table must satisfy, and how a new measurement joins it. */
#pragma once

#include "lib/table/form_table.h"

/* False if no core could have these costs. The message says which, and why. */
bool form_is_plausible(const struct form_entry *entry, probed_error *error);

/* For a form that has no final costs yet: `fresh` becomes the better of the two. */
void form_merge(const struct form_entry *known, struct form_entry *fresh);

/* After the reading that raises a doubt, this many more must contradict a cost to end it. */
enum { FORM_RECHECKS = 8 };

/* What a reading may do to a cost that it contradicts, other than to leave it in doubt. */
enum recheck {
    RECHECK_DOUBT,
    RECHECK_COVER_NEAR, /* widen its error, if the two are near */
    RECHECK_COVER,      /* however far they are */
    RECHECK_REPLACE,
};

/* For a round from 1 on, when so many of the table's forms are still in doubt. */
enum recheck form_recheck_rule(size_t round, size_t in_doubt, size_t form_count);

/*
 * Hysteresis, for a form with costs from an earlier measurement. A cost keeps its value while clean
 * readings come near it, and its error grows to cover them. One in doubt is marked as noisy. The
 * use of resources is kept, and is to be learned again if a cost changes. `costs` are those of
 * `fresh`, which is changed in place, and have room for COSTS_MAX.
 */
void form_recheck(const struct form_entry *known, struct form_entry *fresh, struct cost *costs,
                  enum recheck rule);

/* Whether it needs no measuring for the table with this information to be settled. */
bool form_is_settled(const struct form_entry *entry, const struct form_table_info *info);

/* A copy whose costs are all to be measured again. Release it with free(). */
struct form_table *form_table_outdate(const struct form_table *table, double now,
                                      probed_error *error);
