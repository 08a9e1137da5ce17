/*
 * libprobed-code: what an instruction, a block of code or a function costs on this machine.
 *
 *     probed_table *table = probed_table_open(NULL, NULL);
 *     double cycles = probed_latency(table, "imul r64, r64", 3);
 *     probed_table_close(table);
 *
 * A table is an immutable snapshot that any number of threads may read. Every function accepts a
 * NULL table, so a caller needs no second code path for a machine without the daemon.
 */
#ifndef PROBED_CODE_H
#define PROBED_CODE_H

#include "probed.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct probed_table probed_table;

/* An instruction form, with its costs in cycles. Its strings live as long as the table. */
typedef struct {
    const char *name;
    const char *extension;
    const char *unavailable; /* why it has no costs, or NULL */
    double latency;          /* of the slowest path from a register to the result; -1 if none */
    double latency_error;
    double rthroughput; /* for each of many independent ones */
    double rthroughput_error;
    double measured_at;
    bool noisy;
    bool eliminated;        /* the core does it while renaming, so its latency is 0 */
    bool breaks_dependency; /* if its two sources are the same register */
    bool data_dependent;    /* simple values are quicker than these costs say */
} probed_form;

/* The latency from one input to one output, such as "op2" to "flags". */
typedef struct {
    const char *from, *to;
    double latency, error;
} probed_path;

/*
 * Returns NULL if there is no table to be had. Both arguments may be NULL. A pinned path is that of
 * a saved table or of its profile. The socket's timeout is 1,000 ms unless the options give one.
 */
PROBED_API probed_table *probed_table_open(const probed_options *options, probed_error *error);

/*
 * The same for one kind of core of a hybrid chip, named as the profile names it: "cpu", "cpu:1" and
 * so on. NULL is the first. The error for an unknown kind lists the real ones.
 */
PROBED_API probed_table *probed_table_open_kind(const probed_options *options, const char *kind,
                                                probed_error *error);
PROBED_API void probed_table_close(probed_table *table);

/* Lookups ignore case and spaces, and take no lock, allocation or system call. */
PROBED_API double probed_latency(const probed_table *table, const char *name, double fallback);
PROBED_API double probed_rthroughput(const probed_table *table, const char *name, double fallback);

/*
 * False if the form has no costs. `error`, unless it is NULL, then gets the reason or the nearest
 * real names, which takes a pass over the table. Pass sizeof(probed_form).
 */
PROBED_API bool probed_table_find(const probed_table *table, const char *name, probed_form *form,
                                  size_t form_size, probed_error *error);

/* A form's paths, from index 0 until this is false. Pass sizeof(probed_path). */
PROBED_API bool probed_table_path(const probed_table *table, const char *name, size_t index,
                                  probed_path *path, size_t path_size);

/* Iteration over all forms, those without costs too, in the order of their names. */
PROBED_API size_t probed_table_count(const probed_table *table);
PROBED_API bool probed_table_at(const probed_table *table, size_t index, probed_form *form,
                                size_t form_size);

/* A cache key: equal fingerprints mean identical costs. 0 for NULL. */
PROBED_API uint64_t probed_table_fingerprint(const probed_table *table);

/* False until every cost and the model are final, so that the fingerprint may still change. */
PROBED_API bool probed_table_is_settled(const probed_table *table);

/* Predicting */

enum { PROBED_BLOCK_BYTES_MAX = 16384, PROBED_BLOCK_INSTRUCTIONS_MAX = 1024 };

/* Its strings live as long as the table. */
typedef struct {
    double cycles;           /* for one repetition, back to back and with all memory in L1 */
    const char *bound;       /* "dependency", "resource", "issue" or "frontend" */
    const char *resource;    /* the busiest one; "" if it uses none */
    size_t unknown_count;    /* of forms without a cost, which count as the simplest instruction */
    char unknown[256];       /* as many of their names as fit, each followed by a newline */
    bool noisy;              /* a cost that it used is not final */
    double error;            /* in cycles. The true cost is within it for four loops in five. */
    char limit[160];         /* what bounds it, in a programmer's words */
    const char *assumes[24]; /* sentences on what the code does not show; NULL after the last */
    uint64_t bytes;          /* by which a loop advances in an iteration; 0 if that is not known */
} probed_block_cost;

/*
 * Predicts machine code for the table's architecture, without running it. A block that ends in a
 * branch to its own start is a loop. Pass sizeof(probed_block_cost).
 */
PROBED_API bool probed_predict(const probed_table *table, const void *code, size_t code_size,
                               probed_block_cost *cost, size_t cost_size, probed_error *error);

/* Timing */

/*
 * A timer runs functions on the calling thread, at moments when no other program shares its core.
 * It starts no thread, and changes no signal handler or affinity. One thread may use it at a time.
 */
typedef struct probed_timer probed_timer;

typedef struct {
    void (*function)(void *context); /* it must do the same work in every call */
    void *context;
} probed_candidate;

/*
 * Of one call, the call itself included. Calls run back to back, so the core may overlap those that
 * do not depend on each other.
 */
typedef struct {
    double cycles;
    double error; /* the true cost is within this many cycles */
    bool noisy;   /* the core was not idle for long enough */
} probed_timing;

typedef struct {
    size_t index;         /* of the fastest */
    bool decisive;        /* its lead over every other is larger than their two errors */
    double lead;          /* how much longer the runner-up takes, as 0.25 for 25% */
    probed_timing timing; /* the fastest's */
} probed_choice;

/*
 * Takes a few milliseconds. Both arguments may be NULL. Without a daemon, the first 0.4 s or more
 * of a timer's results are noisy, while it learns what an idle core is like.
 */
PROBED_API probed_timer *probed_timer_open(const probed_options *options, probed_error *error);
PROBED_API void probed_timer_close(probed_timer *timer);

/*
 * Returns when the cost is known, or else in time for the deadline. Only the function's first call,
 * whose length cannot be known, can overrun that. Pass sizeof(probed_timing).
 */
PROBED_API bool probed_time(probed_timer *timer, void (*function)(void *context), void *context,
                            double deadline_ms, probed_timing *timing, size_t timing_size,
                            probed_error *error);

/*
 * The same for several, which take turns. Fails with PROBED_ERROR_TIMEOUT if the deadline passes
 * before each has been called once. Pass sizeof(probed_choice).
 */
PROBED_API bool probed_pick_fastest(probed_timer *timer, const probed_candidate *candidates,
                                    size_t count, double deadline_ms, probed_choice *choice,
                                    size_t choice_size, probed_error *error);

/*
 * The same, and fills `count` timings in the candidates' order. Pass sizeof(probed_timing). Either
 * result may be NULL.
 */
PROBED_API bool probed_time_each(probed_timer *timer, const probed_candidate *candidates,
                                 size_t count, double deadline_ms, probed_timing *timings,
                                 size_t timing_size, probed_choice *choice, size_t choice_size,
                                 probed_error *error);

#ifdef __cplusplus
}
#endif

#endif
