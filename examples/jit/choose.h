/* The pattern to copy: compile the variants, rank them by prediction, and time the best few. */
#ifndef JIT_CHOOSE_H
#define JIT_CHOOSE_H

#include "link.h"
#include "plan.h"

/* The first two may be NULL. With no table, nothing is ranked, and LLVM's own choice stands. */
struct advisers {
    probed_profile *profile;
    probed_table *table;
    probed_timer *timer;
};

struct candidate {
    struct code code;
    double predicted_cycles;
    struct linked linked; /* only if it is timed */
};

struct choice {
    struct candidate candidates[VARIANTS_MAX]; /* LLVM's own, then by rising prediction */
    size_t count, timed_count;
    const struct candidate *winner;
    double choosing_ms; /* predicting and timing, without compiling and linking */
};

void choose(const struct advisers *advisers, const struct loop *loop, struct choice *choice);
void choice_free(struct choice *choice);

#endif
