/* A sampler that moves among the cores of one kind, calibrated by this ISA's kernels. */
#pragma once

#include "lib/probes/cpu/op.h"
#include "lib/probes/probe.h"
#include "lib/timing/shared.h"

struct measuring_context {
    struct probe *probe;
    const struct core_kind *kind;
    char device[DEVICE_SIZE];
    struct sampler sampler;
    unsigned moves;
    bool live;          /* measuring_begin_live() was called, and the load is being watched */
    double patience_ms; /* left for awaiting rates that fall short */
    struct op_state nop_state;
};

/* For each kind in turn: moves the calling thread there, and calls `visit`. */
bool measuring_visit_kinds(struct probe *probe,
                           bool (*visit)(struct measuring_context *measuring, probed_error *error),
                           probed_error *error);

/* Makes a subject of one of an op's kernels. */
struct subject measuring_subject(const struct cpu_op *op, enum shape shape, struct op_state *state);

/* Stable figures */

/* Whether this run is to measure one: a retry wants only those with no clean value. */
bool measuring_wants(const struct measuring_context *measuring, const char *key);

/*
 * A program that keeps every sibling busy may do so at a perfectly even pace, which timing cannot
 * tell from a narrower core. Where the system shows the siblings, its accounts can.
 */
bool measuring_siblings_were_busy(struct measuring_context *measuring);

/* Measures the subjects for up to this kind's share of the wait, resuming from earlier runs. */
void measuring_settle(struct measuring_context *measuring, struct subject *subjects, size_t count);

/* The subject's cost, or else false and a gap under its key. Frees its readings. */
bool measuring_take_cost(struct measuring_context *measuring, struct subject *subject,
                         struct estimate *cycles);

/* Live figures */

/* Call first. Waiting lets the clock fall, and this raises it again. */
void measuring_begin_live(struct measuring_context *measuring);

/* The time of a step, or else false and a gap under the subject's key, if it has one. */
bool measuring_time(struct measuring_context *measuring, const struct shared_subject *subject,
                    struct estimate *step_ns);

/* The same for the usual subject. */
bool measuring_time_shared(struct measuring_context *measuring, struct kernel kernel,
                           double sample_ns, double budget_ns, const char *key,
                           struct estimate *step_ns);

/* The rate of a dense kernel that does so much work in a step; 0 if it could not be timed. */
struct estimate measuring_time_peak(struct measuring_context *measuring, struct kernel kernel,
                                    double work, double sample_ns, double budget_ns,
                                    const char *key);

/*
 * Times more spells while a peak is short of what other figures promise, or of its stored value.
 * A stored value that has proved lasting is all that is expected.
 */
struct estimate measuring_await_peak(struct measuring_context *measuring, const char *key,
                                     spell_fn *spell, void *context, struct estimate best,
                                     double promised);
