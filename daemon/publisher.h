/* Holds the profile being served, and keeps the published file in step with it, off the loop. */
#pragma once

#include "daemon/work_queue.h"
#include "lib/base/file.h"
#include "lib/profile/merge.h"
#include "lib/profile/profile.h"

struct publisher {
    struct profile *profile;
    uint64_t generation;
    void (*on_published)(void *context); /* the file has caught up, or could not be written */
    void *context;

    struct work_queue queue;
    char path[PATH_SIZE];
    char ceiling_path[PATH_SIZE];
    struct work_item job;
    struct profile *writing; /* NULL while idle; the queue's to read until then */
    probed_error failure;    /* likewise */
    bool failed;             /* the last write did */
};

/* The generation continues above the stored one, and any that was served from this directory. */
bool publisher_start(struct publisher *publisher, uv_loop_t *loop, const char *run_dir,
                     uint64_t stored_generation, probed_error *error);

/* Serves the state from now on, under a new generation. On failure the last profile stays. */
bool publisher_publish(struct publisher *publisher, const struct state *state, probed_error *error);

/* Writes the file again if it is missing, or could not be written. */
void publisher_repair(struct publisher *publisher);

bool publisher_is_idle(const struct publisher *publisher);
void publisher_close(struct publisher *publisher);

/* After the loop has ended. */
void publisher_free(struct publisher *publisher);
