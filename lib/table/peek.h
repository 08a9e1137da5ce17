/* What a table's header says, for libprobed, which links nothing else of lib/table. */
#pragma once

#include "lib/base/base.h"

struct form_table_summary {
    bool has_costs;
    bool is_final; /* settled, and with no model of an earlier release */
};

/* The header and the size take microseconds to check, and the whole a millisecond. */
enum peek_depth { PEEK_HEADER, PEEK_WHOLE };

/* Zeroed if the file is missing or fails the check. */
struct form_table_summary form_table_peek(const char *path, enum peek_depth depth);
