/*
 * Holds the instruction table being served, and keeps the published file and the database in step
 * with it, on the archive's queue.
 */
#pragma once

#include "daemon/options.h"
#include "daemon/store/archive.h"
#include "proto/form_file.h"

struct table_publisher {
    const struct options *options;
    struct archive *archive;
    void (*on_idle)(void *context); /* it is restored or saved, or an attempt has failed */
    void *context;
    bool restored; /* until then the table is an empty stand-in */
    bool stored;

    struct form_file served;
    bool settled;          /* as `served` says, for an idle daemon that must not touch its pages */
    struct table_job *job; /* in progress */
    bool outdated;         /* by a change since that job began */
    bool wants_file, file_failed;
    char path[PATH_SIZE];
    uv_timer_t retry, rest;
    uint64_t retry_ms;
    bool started, closing;
};

/* With the group turned off, it only removes the published file. */
bool table_publisher_start(struct table_publisher *publisher, uv_loop_t *loop,
                           const struct machine *machine, probed_error *error);

/* Withdraws the table, and serves what is stored for this machine in its place. */
void table_publisher_restore(struct table_publisher *publisher, const struct machine *machine);

/* Takes the table, and serves it from now on. */
void table_publisher_publish(struct table_publisher *publisher, struct form_table *table);

/* Writes the table again, for a database that has lost it. */
void table_publisher_save(struct table_publisher *publisher);

/* Writes the published file again if it is missing, or could not be written. */
void table_publisher_repair(struct table_publisher *publisher);

/* Valid until the loop's next turn. NULL if the group is turned off. */
const struct form_table *table_publisher_table(struct table_publisher *publisher);

bool table_publisher_is_idle(const struct table_publisher *publisher);

/* Call before archive_close(). */
void table_publisher_close(struct table_publisher *publisher);

/* After the loop has ended. */
void table_publisher_free(struct table_publisher *publisher);
