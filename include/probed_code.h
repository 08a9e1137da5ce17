/*
 * libprobed-code: what each instruction costs on this machine.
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

/* False while a cost is pending or noisy, so that the fingerprint may still change. */
PROBED_API bool probed_table_is_settled(const probed_table *table);

#ifdef __cplusplus
}
#endif

#endif
