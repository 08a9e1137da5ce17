/*
 * The daemon: owns the state, and passes events between its parts.
 *
 *     watcher -> thermal -> scheduler -> runner -> merge -> publisher -> server, published file
 *                                                       \-> archive
 *
 * daemon.c starts and stops them, events.c reacts to the machine, and cycle.c sees runs through.
 */
#pragma once

#include "daemon/publisher.h"
#include "daemon/runner.h"
#include "daemon/scheduler.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "daemon/store/archive.h"
#include "daemon/table_runner.h"
#include "daemon/thermal/policy.h"
#include "daemon/thermal/watcher.h"
#include "daemon/upkeep.h"
#include "lib/host/load.h"
#include "lib/host/service.h"

struct daemon {
    uv_loop_t *loop;
    const struct options *options;
    struct machine machine;
    struct machine suspected; /* a change that the next look has to confirm */
    double suspended_s;
    struct state state;
    struct run last_run;
    struct ticket *next_callers;    /* of `measure`, waiting for a run to start */
    struct ticket *current_callers; /* and for the one under way to end */
    struct ticket *table_callers;   /* and for the instruction table */
    struct ticket *mixed_callers;   /* and for the table first, and then for a run of: */
    unsigned mixed_groups;
    double manual_runs_forgotten_s; /* when none counts against the rate limit any more */
    double blind_until_s; /* no run starts before this, or the first look at the sensors */
    bool stopping;
    probed_error failure; /* that stopped it */
    uint64_t announced_generation;
    struct load_meter load; /* read only while live figures wait for a quiet machine */

    struct service service;
    struct listener listener;
    struct archive archive;
    struct publisher publisher;
    struct scheduler scheduler;
    struct runner runner;
    struct table_publisher table;
    struct table_runner table_runner;
    struct server server;
    struct upkeep upkeep;
    struct watcher watcher;
    struct thermal_policy thermal;
    uv_signal_t signals[2];
    uv_timer_t alarm; /* for the scheduler */
    uv_timer_t heartbeat;
    uv_timer_t last_resort;
};

/* daemon.c */

/* Serves until SIGTERM or SIGINT. */
bool daemon_run(uv_loop_t *loop, const struct options *options, probed_error *error);

/* Gives the service manager its status line. */
void daemon_tell_status(const struct daemon *daemon);

/* events.c */

/* Serves what still holds of the state on daemon->machine, and asks for the stale groups. */
bool events_adopt_state(struct daemon *daemon, unsigned stale, enum trigger trigger,
                        probed_error *error);

void events_on_observation(void *daemon, const struct observation *observation);

/* True if the machine has slept since the last call. A run under way is then discarded. */
bool events_check_resume(struct daemon *daemon);

/* cycle.c */

/* Ends the run if it is measured, published and stored, and starts the next if one is due. */
void cycle_advance(void *daemon);

void cycle_on_report(void *daemon, const struct report *report);

/* Answers the ticket once a measurement of the groups that starts after now is published. */
void cycle_measure(struct daemon *daemon, unsigned groups, struct ticket *ticket);

/* Ends the run under way, if there is one. What it had not finished is wanted again. */
void cycle_abort(struct daemon *daemon, enum outcome outcome, const char *why);

/* Gives an error to everyone who waits for a measurement. */
void cycle_refuse_callers(struct daemon *daemon, const char *why);

/* Stores the state and the run under way. Takes the findings, which may be NULL. */
void cycle_store(struct daemon *daemon, const struct findings *findings);

/* A retry that only waits for an idle core does not count: nobody need wait for it in turn. */
bool cycle_is_measuring(const struct daemon *daemon);
