/* The closed vocabularies of the public contract. Numbers are part of the profile file's format. */
#pragma once

#include "lib/base/error.h"

enum origin { ORIGIN_UNKNOWN, ORIGIN_MEASURED, ORIGIN_REPORTED, ORIGIN_DERIVED, ORIGIN_COUNT };

enum thermal_state {
    THERMAL_UNKNOWN,
    THERMAL_NOMINAL,
    THERMAL_WARM,
    THERMAL_HOT,
    THERMAL_CRITICAL,
    THERMAL_COUNT,
};

enum gap_code {
    GAP_UNKNOWN,
    GAP_PENDING,
    GAP_UNSUPPORTED,
    GAP_DISABLED,
    GAP_FAILED,
    GAP_REJECTED,
    GAP_COUNT,
};

/* The unit of work: one worker, one transaction, one publication. */
enum group {
    GROUP_CPU,
    GROUP_MEMORY,
    GROUP_MATRIX,
    GROUP_GPU,
    GROUP_INSTRUCTIONS, /* it fills the instruction table, where the others fill the profile */
    GROUP_COUNT,
};

/* How much of a group a run measures. */
enum scope {
    SCOPE_FULL,
    SCOPE_SHORT, /* what heat moves: the clock and the peaks */
    SCOPE_LIGHT, /* the clock and the first ratios, which heat nothing */
    SCOPE_NOISY, /* the stable figures that are not settled */
    SCOPE_LIVE,  /* those, and every live figure */
    SCOPE_COUNT,
};

/* Whether such a run has something to say of every figure that is not settled. */
static inline bool scope_is_whole(enum scope scope)
{
    return scope == SCOPE_FULL || scope == SCOPE_LIVE;
}

#define GROUP_BIT(group) (1U << (group))
#define GROUPS_PROFILE (GROUP_BIT(GROUP_INSTRUCTIONS) - 1)
#define GROUPS_EACH(group, mask)                                 \
    for (enum group group = 0; (group) < GROUP_COUNT; (group)++) \
        if (GROUP_BIT(group) & (mask))

extern const char *const origin_names[ORIGIN_COUNT];
extern const char *const thermal_names[THERMAL_COUNT];
extern const char *const gap_names[GAP_COUNT];
extern const char *const group_names[GROUP_COUNT];
extern const char *const scope_names[SCOPE_COUNT];

/* Readers tolerate words from later releases: these give the `unknown` member for them. */
enum origin origin_parse(const char *word);
enum thermal_state thermal_parse(const char *word);
enum gap_code gap_parse(const char *word);

/* Adds the named group to a mask. */
bool groups_add(unsigned *mask, const char *name, probed_error *error);
