/* Decides, when the daemon starts or the machine changes, what stored results still hold. */
#pragma once

#include "daemon/coordinator.h"

/* The coordinator already holds stored->state. */
bool restore_state(struct coordinator *coordinator, const struct stored_state *stored,
                   probed_error *error);

/* Serves the tables that are stored for coordinator->machine and coordinator->kinds, once they are
 * read. */
void restore_tables(struct coordinator *coordinator);

/* Withdraws the tables first, and forgets the kinds of core. */
void restore_other_tables(struct coordinator *coordinator);
