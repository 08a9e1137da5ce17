/* Decides, when the daemon starts or the machine changes, what stored results still hold. */
#pragma once

#include "daemon/cycle.h"

/* The cycle already holds stored->state. */
bool restore_state(struct cycle *cycle, const struct stored_state *stored, probed_error *error);

/* Serves the tables that are stored for cycle->machine and cycle->kinds, once they are read. */
void restore_tables(struct cycle *cycle);

/* Withdraws the tables first, and forgets the kinds of core. */
void restore_other_tables(struct cycle *cycle);
