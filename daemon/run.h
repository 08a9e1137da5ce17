/* A run: one or more groups measured in turn, for one reason. */
#pragma once

#include "lib/profile/draft.h"
#include "proto/writer.h"

/* Of several that wait at once, the first here names the run. */
enum trigger {
    TRIGGER_HARDWARE,
    TRIGGER_BOOT,
    TRIGGER_MANUAL,
    TRIGGER_RESUME,
    TRIGGER_THERMAL,
    TRIGGER_POWER,
    TRIGGER_PERIODIC,
    TRIGGER_RETRY,
    TRIGGER_COUNT,
};

enum outcome {
    OUTCOME_RUNNING,
    OUTCOME_OK,
    OUTCOME_PARTIAL, /* some groups failed */
    OUTCOME_FAILED,
    OUTCOME_DISCARDED,   /* the machine slept or changed meanwhile */
    OUTCOME_INTERRUPTED, /* the daemon stopped */
    OUTCOME_COUNT,
};

extern const char *const trigger_names[TRIGGER_COUNT];
extern const char *const outcome_names[OUTCOME_COUNT];

struct plan {
    enum trigger trigger;
    unsigned groups;
    enum scope scopes[GROUP_COUNT];
};

/* Enough to settle on a quiet machine, and short enough for those who wait for the run. */
#define BRIEF_WAIT_S 1.5

/* The instructions group runs alone, makes way for any other, and is left out of the history. */
static inline bool plan_is_tables(const struct plan *plan)
{
    return plan->groups == GROUP_BIT(GROUP_INSTRUCTIONS);
}

/* Whether it is a retry that does little but sleep, and makes way for any other run. */
bool plan_only_waits(const struct plan *plan);

/* For how long a group of the plan may wait for undisturbed moments, given --settle. */
double plan_wait_s(const struct plan *plan, double settle_s);

struct run {
    uint64_t id; /* 0 for no run */
    enum trigger trigger;
    unsigned groups;
    double started_at;
    double seconds;
    enum thermal_state thermal_state;
    double celsius; /* NaN if unknown */
    enum outcome outcome;
    char message[MESSAGE_SIZE]; /* what went wrong */
};

/* As a map with room for `extra_fields`, which the caller writes next. */
void run_write(struct writer *writer, const struct run *run, size_t extra_fields);

enum { GROUP_LIST_SIZE = 48 };

/* As "cpu,memory", and back. */
void groups_format(unsigned groups, char out[GROUP_LIST_SIZE]);
bool groups_parse(const char *list, unsigned *groups, probed_error *error);
