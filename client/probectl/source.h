/* Where answers come from: the daemon, or a saved profile that stands in for it. */
#pragma once

#include "client/probectl/load.h"
#include "proto/connection.h"

/* For an answer that needs no measurement. Far above any real delay. */
#define SOURCE_TIMEOUT_S 5.0

struct source {
    struct connection connection;
    const char *run_dir;
    const char *kind; /* of core, whose table is wanted; NULL for the first */
    bool saved;
    struct document document; /* what was saved */
    struct profile *profile;  /* its profile, if it has one */
    struct form_file forms;   /* once they have been asked for */
    struct writer answer;
    struct message decoded;
};

/* With a path, reads that file. `max_wait_s` is how long to wait for a daemon that is starting. */
bool source_open(struct source *source, const char *path, const char *run_dir, double max_wait_s,
                 probed_error *error);
void source_close(struct source *source);

/* The result lasts until the next call. Frees `params`, which may be NULL. */
const msgpack_object *source_call(struct source *source, const char *method, struct writer *params,
                                  double timeout_s, probed_error *error);

/* Release the result with free(). */
struct profile *source_profile(struct source *source, probed_error *error);

/* Of any kind of core. Release it with form_file_close(). */
bool source_read_forms(const struct source *source, const char *kind, struct form_file *forms,
                       probed_error *error);

/* Lasts as long as the source. Fails with UNAVAILABLE if the source has no instruction table. */
const struct form_table *source_forms(struct source *source, probed_error *error);

/* The same, where having none, or none yet, is no failure: the result is then NULL. */
bool source_optional_forms(struct source *source, const struct form_table **forms,
                           probed_error *error);

void source_pause(void);
