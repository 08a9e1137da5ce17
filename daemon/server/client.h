/* One connection: its framing, its turns and its back-pressure. Private to the server. */
#pragma once

#include "daemon/server/server.h"
#include "daemon/server/user.h"
#include "proto/frame.h"

struct client {
    uv_pipe_t pipe;
    struct server *server;
    struct client *previous, *next; /* among the open ones, newest first */
    struct client *next_waiting;
    struct user *user;
    struct peer peer;

    struct writer input; /* what has arrived but is not yet served */
    struct frame_scan scan;
    struct writer output;  /* replies not yet handed to libuv */
    struct writer sending; /* those that it is writing */
    uv_write_t write;
    size_t charged_bytes; /* to its user */

    unsigned deferred;
    bool subscribed, owed_notification;
    bool reading;
    bool backlogged; /* the input may hold whole requests */
    bool waiting;    /* in its user's queue */
    bool input_ended;
    bool closing, closed;
};

/* Takes the socket. */
void client_open(struct server *server, int fd, struct peer peer, struct user *user);

void client_disconnect(struct client *client);

/* Once it is closed, and is owed no answer. */
void client_free_if_unused(struct client *client);

/* Disconnects it, and says why if the socket takes that at once. */
void client_evict(struct client *client, const probed_error *why);

/* Sends what can be sent, then decides what the client waits for next. Every event ends here. */
void client_update(struct client *client);
