/*
 * A matrix unit in a SIGILL handler, so that the shipped machine code can run where the hardware is
 * absent. A model knows only the instruction set, and nothing of the product's tables. It aborts
 * on anything that the hardware would refuse.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Over all threads. */
struct tally {
    atomic_ullong instructions; /* that compute */
    atomic_ullong ops;
    atomic_ullong rows; /* a bit for each Z row or tile that they named */
    atomic_int open;    /* threads that have enabled the unit and not released it */
};

extern struct tally tally;

void model_install(unsigned generation);

static inline void model_require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "the model expected %s\n", what);
    abort();
}
