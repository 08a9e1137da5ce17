/* The decisions that a JIT would otherwise take from a table of CPU names. */
#ifndef JIT_PLAN_H
#define JIT_PLAN_H

#include <probed.h>

enum { LANES_MAX = 64, ACCUMULATORS_MAX = 16, DEGREE_MAX = 31 };

/* Vectors that an array loop evaluates side by side. More would not fit sixteen registers. */
enum { INTERLEAVE = 6 };

struct polynomial {
    unsigned degree;
    float coefficients[DEGREE_MAX + 1]; /* from the constant term up */
};

enum scheme {
    HORNER, /* the fewest operations, each waiting for the last */
    ESTRIN, /* a tree: a few multiplies more, and a path of logarithmic length */
};

struct choice {
    enum scheme scheme;
    double cycles[2]; /* predicted for one evaluation, by scheme */
};

struct plan {
    unsigned lanes;
    unsigned accumulators;
    unsigned min_trips; /* a shorter sum uses half of them */
    struct choice chain, array;
};

/* Reads only stable figures, so the fingerprint determines the plan. The profile may be NULL. */
struct plan plan_make(const probed_profile *profile, unsigned degree);

const char *scheme_name(enum scheme scheme);

#endif
