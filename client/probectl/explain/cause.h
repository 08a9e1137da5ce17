/* Weighs what a run has shown of a loop against what the chip is known to cost. It is pure. */
#pragma once

#include "client/probectl/curve.h"
#include "client/probectl/explain/evidence.h"

enum cause { CAUSE_UNKNOWN, CAUSE_CORE, CAUSE_MEMORY, CAUSE_BRANCHES, CAUSE_COUNT };
enum level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_MEMORY, LEVEL_COUNT };

extern const char *const cause_names[CAUSE_COUNT];
extern const char *const level_names[LEVEL_COUNT]; /* as in the profile's keys */

/* A figure that the profile lacks is 0. */
struct chip_costs {
    double ghz, mispredict;
    double usable_bytes[LEVEL_MEMORY];
    struct curve_point curve[CURVE_POINTS_MAX];
    size_t curve_count;
};

void chip_costs_read(struct chip_costs *chip, const struct profile *profile, const char *kind);

struct access_facts {
    struct extent extent;
    struct walk walk;
    bool stores;
    bool is_chained; /* the next iteration waits for it */
};

enum { ACCESS_FACTS_MAX = 8 };

struct loop_facts {
    double cycles, error; /* the prediction; 0 if there is none */
    const char *limit;    /* or else why there is none */
    bool is_incomplete;   /* it leaves out a call, or a form with no cost */
    double iteration_ns;  /* 0 if it was not measured */
    struct access_facts accesses[ACCESS_FACTS_MAX];
    size_t access_count;
    double mispredictions; /* in each iteration */
    bool has_unseen_accesses, has_unseen_branches;
};

struct diagnosis {
    enum cause cause;
    enum level level;   /* of the access that costs most */
    double working_set; /* in bytes; 0 if it is not known */
    double measured;    /* cycles; 0 if they are not known */
    char evidence[512];
};

void cause_diagnose(const struct chip_costs *chip, const struct loop_facts *loop,
                    struct diagnosis *diagnosis);
