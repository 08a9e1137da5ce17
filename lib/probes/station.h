/* A sampler at work on one kind of core: calibrated by this ISA's kernels, moving among its cores.
 */
#pragma once

#include "lib/probes/cpu/form.h"
#include "lib/probes/probe.h"
#include "lib/timing/sampler.h"

struct station {
    struct probe *probe;
    const struct core_kind *kind;
    char device[DEVICE_SIZE];
    struct sampler sampler;
    unsigned moves;
    struct form_state chain_state, canary_state, witness_state;
};

/* Moves the calling thread to a core of the kind, and surveys it. Release the result with free().
 */
struct station *station_open(struct probe *probe, size_t kind_rank, probed_error *error);

/* Makes a subject of one of a form's kernels. */
struct subject station_subject(const struct form *form, enum shape shape, struct form_state *state);

/* The result, or else false and a gap under the key. */
bool station_result(struct station *station, const struct subject *subject, const char *key,
                    struct result *result);

/* Whether the last run left a stable figure missing or noisy. */
bool station_lacks(const struct station *station, const char *key);
