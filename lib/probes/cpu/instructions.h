/* Latency and reciprocal throughput of the ISA's forms, on one kind of core. */
#pragma once

#include "lib/probes/station.h"

enum selection {
    SELECT_HEADLINE, /* 64-bit add, mul and shl */
    SELECT_WANTED,   /* all that station_wants() */
};

bool instructions_measure(struct station *station, enum selection selection, struct pace pace,
                          probed_error *error);

/* Checks a kernel's result, and reports a gap under the key if it is wrong. */
bool instructions_check(struct station *station, const struct form *form, enum shape shape,
                        struct form_state *state, const char *key);
