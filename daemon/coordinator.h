/*
 * Owns the figures, and sees each run through: from the scheduler to the profile, the database and
 * whoever asked for it.
 */
#pragma once

#include "daemon/callers.h"
#include "daemon/publisher.h"
#include "daemon/runner.h"
#include "daemon/scheduler.h"
#include "daemon/store/archive.h"
#include "daemon/thermal/policy.h"
#include "lib/host/load.h"

struct coordinator {
    const struct options *options;
    struct publisher *publisher;
    struct archive *archive;
    void (*on_status)(void *context); /* a run began or ended, or the thermal state changed */
    void *context;

    struct machine machine;
    struct state state;
    struct thermal_policy thermal;
    struct scheduler scheduler;
    struct runner runner;
    struct kind_list kinds; /* none while the instructions group is turned off */
    struct recall *recall;  /* the latest reading of the stored tables */
    bool tables_asked;      /* every form is to be measured again, and no run has begun that yet */
    char table_failures[KINDS_MAX][MESSAGE_SIZE];
    struct run last_run;
    struct run tables_run; /* has an outcome once its callers can be answered */
    struct callers callers;
    double sensors_due_s; /* no run starts before this, or the first look at the sensors */
    double suspended_s;
    struct load_meter load; /* read only while live figures wait for a quiet machine */
    uv_timer_t alarm;       /* for the scheduler */
    bool closed;
};

/* Reads the machine's identity. Nothing runs before coordinator_adopt_state. */
void coordinator_init(struct coordinator *coordinator, uv_loop_t *loop);

/* Serves what still holds of the state on coordinator->machine, and asks for the stale groups. */
bool coordinator_adopt_state(struct coordinator *coordinator, unsigned stale, enum trigger trigger,
                             probed_error *error);

/* Ends the run if it is measured, published and stored, and starts the next if one is due. */
void coordinator_advance(void *context);

/* Answers the ticket once a measurement of the groups that starts after now is published. */
void coordinator_measure(struct coordinator *coordinator, unsigned groups, struct ticket *ticket);

/* True if the machine has slept since the last call. A run under way is then discarded. */
bool coordinator_check_resume(struct coordinator *coordinator);

/* Ends the run under way, if there is one. What it had not finished is wanted again. */
void coordinator_abort(struct coordinator *coordinator, enum outcome outcome, const char *why);

/* Gives an error to everyone who waits for a measurement. */
void coordinator_refuse_callers(struct coordinator *coordinator, const char *why);

/* Stores the state and the run under way. Takes the findings, which may be NULL. */
void coordinator_store(struct coordinator *coordinator, const struct findings *findings);

/* The same for the table that is served for a kind of core. */
void coordinator_store_table(struct coordinator *coordinator, size_t kind);

/* Gives the table the key that it is stored under. */
struct stored_table coordinator_label_table(const struct coordinator *coordinator, size_t kind,
                                            struct form_table *table);

/* A retry that only waits for an idle core does not count: nobody need wait for it in turn. */
bool coordinator_is_measuring(const struct coordinator *coordinator);

void coordinator_close(struct coordinator *coordinator);

/* After the loop has ended. */
void coordinator_free(struct coordinator *coordinator);
