/* The stable costs of one kind of core: its forms, its issue width and a missed branch. */
#pragma once

#include "lib/probes/station.h"

enum selection {
    SELECT_HEADLINE, /* 64-bit add, mul and shl, with hardly any waiting */
    SELECT_WANTED,   /* all that station_wants() */
};

bool instructions_measure(struct station *station, enum selection selection, probed_error *error);

/* Checks a kernel's result, and reports a gap under the key if it is wrong. */
bool instructions_check(struct station *station, const struct form *form, enum shape shape,
                        struct form_state *state, const char *key);

/* Whether a throughput may be only that of the kernel's chains, each going as fast as it can. */
bool instructions_are_latency_bound(double rthroughput, double latency, unsigned chains);
