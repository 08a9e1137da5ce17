/* Watches the machine, and tells the coordinator what its changes call for. */
#pragma once

#include "daemon/coordinator.h"
#include "daemon/thermal/watcher.h"

struct events {
    struct coordinator *coordinator;
    struct watcher watcher;
    struct machine suspected; /* a change that the next look has to confirm */
};

void events_start(struct events *events, uv_loop_t *loop, struct coordinator *coordinator);

/* Harmless if it never started. */
void events_close(struct events *events);
