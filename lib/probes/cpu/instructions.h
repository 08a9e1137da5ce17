/* The stable costs of one kind of core: its ops, its issue width and a missed branch. */
#pragma once

#include "lib/probes/measuring_context.h"

enum selection {
    SELECT_HEADLINE, /* 64-bit add, mul and shl, with hardly any waiting */
    SELECT_WANTED,   /* all that measuring_wants() */
};

bool instructions_measure(struct measuring_context *measuring, enum selection selection,
                          probed_error *error);

/* Checks a kernel's result, and reports a gap under the key if it is wrong. */
bool instructions_check(struct measuring_context *measuring, const struct cpu_op *op,
                        enum shape shape, struct op_state *state, const char *key);

/* Whether a throughput may be only that of the kernel's chains, each going as fast as it can. */
bool instructions_are_latency_bound(double rthroughput, double latency, unsigned chains);
