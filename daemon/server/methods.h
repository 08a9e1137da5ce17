/* The RPC methods. docs/protocol.md is their reference. */
#pragma once

#include "daemon/coordinator.h"
#include "daemon/server/server.h"

struct methods {
    struct coordinator *coordinator;
    struct server *server;
    double manual_runs_forgotten_s; /* when none counts against the rate limit any more */
    uint64_t announced_generation;
};

/* For server.on_call, with a struct methods as its context. */
bool methods_call(void *context, struct call *call, probed_error *error);

/* Tells the subscribers of the current profile, if it is new to them. */
void methods_announce(struct methods *methods);
