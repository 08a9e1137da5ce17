/* The entries of an instruction table, for people. */
#pragma once

#include "client/probectl/format.h"
#include "lib/table/form_table.h"

/* A text from a table, safe for a terminal. */
struct text format_name(const char *name);

/* In cycles, with a ~ if it is noisy; "-" for NULL. */
struct text format_cost(const struct cost *cost);

/* The slowest path from the address to a register or the flags, or NULL. */
const struct cost *form_load_latency(const struct form_entry *entry);

/* Whether it is eliminated, is an idiom, or depends on its data. */
struct text form_notes(const struct form_entry *entry);
