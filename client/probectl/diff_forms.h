/* What differs between two instruction tables beyond their error bounds. */
#pragma once

#include "lib/table/form_table.h"
#include "proto/writer.h"

/* Nothing differs if either is NULL. */
struct form_tables {
    const struct form_table *a, *b;
};

/* Returns the number of differences, and with a writer adds each as an entry of a map. */
size_t diff_forms_write(struct form_tables tables, struct writer *writer);

bool diff_forms_print(struct form_tables tables, probed_error *error);
