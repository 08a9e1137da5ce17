/*
 * Watches a hot loop's accesses and branches for a few hundred iterations in a row, with hardware
 * breakpoints. Each hit costs microseconds, so only the hottest are watched, within a budget.
 */
#pragma once

#include "client/probectl/explain/hot_loops.h"

enum { WATCHES_MAX = 8, WATCHED_VALUES_MAX = 512 };

/* Of a branch that leads out of an inner loop. */
enum inner_exit { EXIT_NONE, EXIT_IF_NOT_TAKEN, EXIT_IF_TAKEN };

/* A branch, or the accesses of one way round a loop that have the same address registers. */
struct watch {
    struct instruction instruction; /* the first; its offset is in the function */
    bool is_branch;
    enum inner_exit inner_exit;
    bool stores;
    bool is_chased; /* it loads what its own address comes from */
    uint64_t span;  /* in bytes, of all those accesses, less the gaps of over a line */
    size_t weight;  /* the samples that fell just after it */
    uint64_t values[WATCHED_VALUES_MAX]; /* its addresses, or where it led */
    size_t count;
    bool is_done;
};

struct inspection {
    struct watch watches[WATCHES_MAX];
    size_t count;
    size_t unwatched_weight; /* of the conditional branches that there was no room for */
    bool has_hidden_access;  /* a gather, whose addresses are in a vector */
};

/* Zeroed, it is idle. */
struct inspector {
    struct perf *breakpoint;
    struct hot_loop *loop;
    struct watch *watch;
    size_t wanted;
    uint64_t since_ns;
    uint64_t hits, last_hit_ns;
    uint64_t hit_ns; /* what a hit costs here: the shortest time between two */
};

/* Chooses what to watch, unless that is done. False if there is no memory. */
bool inspect_plan(struct hot_loop *loop);

/* Collects from the breakpoint, and sets the next if the command has run long enough to pay for it.
 */
void inspect_step(struct inspector *inspector, struct hot_loops *hot, uint64_t period_ns);
void inspect_stop(struct inspector *inspector);

uint64_t inspect_address(const struct instruction *instruction, const uint64_t *registers);
