/* Holds the profile and the tables being served, and keeps their files in step, off the loop. */
#pragma once

#include "daemon/options.h"
#include "daemon/work_queue.h"
#include "lib/host/topology.h"
#include "lib/profile/merge.h"
#include "lib/profile/profile.h"
#include "proto/form_file.h"

/* One published file. */
struct publication {
    struct publisher *publisher;
    char kind[FORM_KIND_SIZE]; /* empty for the profile */
    void *image;               /* from malloc(); NULL once a table is mapped */
    struct form_file mapped;   /* so that an idle daemon need not hold its pages */
    bool wanted, settled;      /* known without touching those; an empty image has no file */

    struct work_item job;
    bool busy, outdated;
    void *writing; /* the queue's while it is busy, as are the next two */
    struct form_file copy;
    probed_error failure;
    bool failed; /* the last write did */
};

struct publisher {
    const struct options *options;
    struct work_queue *state_queue;      /* for tables, whose copies are in the state directory */
    void (*on_published)(void *context); /* a file has caught up, or could not be written */
    void *context;
    struct profile *profile;
    uint64_t generation;

    struct work_queue queue;
    struct publication file, tables[KINDS_MAX];
    char ceiling_path[PATH_SIZE];
    uv_timer_t rest;
    bool closing;
};

/* The generation continues above the stored one, and any that was served from this directory. */
bool publisher_start(struct publisher *publisher, uv_loop_t *loop, uint64_t stored_generation,
                     probed_error *error);

/* Serves the state from now on, under a new generation. On failure the last profile stays. */
bool publisher_publish(struct publisher *publisher, const struct state *state, probed_error *error);

/* Takes the table, and serves it from now on. NULL withdraws the kind. */
void publisher_publish_table(struct publisher *publisher, size_t kind, struct form_table *table);

/*
 * Serves only this empty table, or none. The files of its machine stay until each kind is published
 * again, so that a restart leaves no gap. All others are gone on return.
 */
void publisher_withdraw_tables(struct publisher *publisher, struct form_table *empty);

/* Valid until the loop's next turn. NULL if that kind of core has none. */
const struct form_table *publisher_table(struct publisher *publisher, size_t kind);

/* Writes the files again that are missing, or could not be written. */
void publisher_repair(struct publisher *publisher);

void publisher_close(struct publisher *publisher);

/* After the loop has ended. */
void publisher_free(struct publisher *publisher);
