/* A sampler that moves among the cores of one kind, calibrated by this ISA's kernels. */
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

/* For each kind in turn: moves the calling thread there, surveys it, and calls `visit`. */
bool station_visit_kinds(struct probe *probe,
                         bool (*visit)(struct station *station, probed_error *error),
                         probed_error *error);

/* Makes a subject of one of a form's kernels. */
struct subject station_subject(const struct form *form, enum shape shape, struct form_state *state);

/* The result, or else false and a gap under the key, if that is not NULL. */
bool station_result(struct station *station, const struct subject *subject, const char *key,
                    struct result *result);

/* Times a step of one kernel that uses a shared resource. Fails as station_result() does. */
bool station_time_shared(struct station *station, struct kernel kernel, double sample_ns,
                         double budget_ns, const char *key, struct estimate *step_ns);

/* Whether this run is to measure a stable figure: a retry wants only those with no clean value. */
bool station_wants(const struct station *station, const char *key);
