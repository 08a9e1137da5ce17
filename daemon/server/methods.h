/* The RPC methods. docs/protocol.md is their reference. */
#pragma once

#include "daemon/server/server.h"

/* For server.on_call, with the daemon as its context. */
bool methods_call(void *context, struct call *call, probed_error *error);

struct daemon;

/* Tells the subscribers of the current profile. */
void methods_announce(struct daemon *daemon);
