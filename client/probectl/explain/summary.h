/* What `explain` prints when the command has ended. */
#pragma once

#include "client/probectl/explain/facts.h"

struct summary {
    const struct form_table *table;
    const struct chip_costs *chip;
    uint64_t period_ns, cpu_ns;
    bool as_json;
};

bool summary_print(const struct summary *summary, struct hot_loops *hot, probed_error *error);
