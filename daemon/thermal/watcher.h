/*
 * Polls the sensors and the machine's identity, off the loop.
 *
 * A sensor's read can hang for good, and cannot be cancelled. So each poll has a detached thread
 * of its own. One that sticks is abandoned, and later polls pass over that file until it returns.
 */
#pragma once

#include <uv.h>

#include "lib/host/sensors.h"
#include "proto/machine.h"

struct observation {
    struct conditions conditions;
    struct machine machine;
    double speed; /* 0 unless it was asked for */
};

struct watcher {
    const char *sysfs; /* must last as long as the process */
    double interval_s;
    void (*on_observation)(void *context, const struct observation *observation);
    void *context;

    /* For the callback to set. */
    bool hurry; /* look again in a moment */
    bool check_speed;

    uv_timer_t timer;
    uv_async_t wake;
    double poll_started_s;
    struct shared_state *shared; /* with the threads; it may outlive the watcher */
};

/* The first poll starts at once. */
void watcher_start(struct watcher *watcher, uv_loop_t *loop);

/* Waits for no thread. Harmless on a watcher that never started. */
void watcher_close(struct watcher *watcher);
