/* Finding forms by pattern, and saying why there is none. */
#pragma once

#include "lib/table/form_table.h"

/*
 * A pattern is a form's name, a mnemonic, or a glob with `*` and `?`. Case does not count, nor do
 * spaces, but for the one that ends a glob's mnemonic.
 */
struct form_pattern {
    char text[2 * FORM_SIZE];
    enum { MATCH_NAME, MATCH_GLOB } kind;
};

bool form_pattern_parse(struct form_pattern *pattern, const char *text, probed_error *error);
bool form_pattern_matches(const struct form_pattern *pattern, const char *name);

/* Why the name or pattern gives no cost: its reason, or else the nearest real names. */
void form_table_explain(const struct form_table *table, const char *name, probed_error *error);
