/* --wait and --settled. */
#pragma once

#include "client/probectl/source.h"

struct wait_limit {
    bool settled;
    double started_s, timeout_s;
};

bool await_profile(struct source *source, const struct wait_limit *wait_limit, probed_error *error);

/* Until every form has a cost, or a final one. A source with no table has nothing to wait for. */
bool await_tables(struct source *source, const struct wait_limit *wait_limit, probed_error *error);
bool await_table(struct source *source, const char *kind, const struct wait_limit *wait_limit,
                 probed_error *error);

/* What the daemon is measuring, on a terminal. */
void await_show_progress(const msgpack_object *status, double started_s);
