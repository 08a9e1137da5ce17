/* Watches the machine, and tells the cycle what its changes call for. */
#pragma once

#include "daemon/cycle.h"
#include "daemon/thermal/watcher.h"

struct events {
    struct cycle *cycle;
    struct watcher watcher;
    struct machine suspected; /* a change that the next look has to confirm */
};

void events_start(struct events *events, uv_loop_t *loop, struct cycle *cycle);

/* Harmless if it never started. */
void events_close(struct events *events);
