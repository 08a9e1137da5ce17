/*
 * The daemon: owns the state, and passes events between its parts.
 *
 *     trigger -> scheduler -> runner -> merge -> publisher -> server, published file
 *                                            \-> archive
 */
#pragma once

#include "daemon/publisher.h"
#include "daemon/runner.h"
#include "daemon/scheduler.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "daemon/store/archive.h"

struct daemon {
    uv_loop_t *loop;
    const struct options *options;
    struct machine machine;
    struct state state;
    struct run last_run;
    struct ticket *next_callers;    /* of `measure`, waiting for a run to start */
    struct ticket *current_callers; /* and for the one under way to end */
    bool stopping;

    struct listener listener;
    struct archive archive;
    struct publisher publisher;
    struct scheduler scheduler;
    struct runner runner;
    struct server server;
    uv_signal_t signals[2];
    uv_timer_t alarm; /* for the scheduler */
    uv_timer_t last_resort;
};

/* Serves until SIGTERM or SIGINT. */
bool daemon_run(uv_loop_t *loop, const struct options *options, probed_error *error);

/* Answers the ticket once a run that starts after now is published. */
void daemon_measure(struct daemon *daemon, unsigned groups, struct ticket *ticket);

bool daemon_is_measuring(const struct daemon *daemon);
