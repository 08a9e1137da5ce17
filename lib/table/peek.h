/* What a table's header says, for libprobed, which links nothing else of lib/table. */
#pragma once

#include "lib/base/base.h"

struct form_table_summary {
    bool has_costs;
    bool is_final; /* settled, and with no model of an earlier release */
};

/* Checks only the header and the size. Zeroed if the file is missing or fails that check. */
struct form_table_summary form_table_peek(const char *path);
