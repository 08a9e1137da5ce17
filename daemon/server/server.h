/*
 * MessagePack-RPC on the socket: framing, pipelining and back-pressure. methods.h has the methods.
 *
 * Every local user can connect, so nothing that a client does may delay the others or grow the
 * daemon. A client is served for a short turn at a time, and is not read while its replies pile up.
 * user.h has the same for all of one user's connections together.
 */
#pragma once

#include <uv.h>

#include "lib/host/os.h"
#include "proto/value.h"
#include "proto/writer.h"

#define SERVER_REQUEST_MAX (64 * KIB)
#define SERVER_QUEUE_MAX MIB      /* of replies that one client has not read */
enum { SERVER_DEFERRED_MAX = 8 }; /* answers that one client is waiting for */

struct client;

struct call {
    struct client *client;
    uint32_t id;
    const struct peer *peer;
    const msgpack_object *method;
    const msgpack_object *params; /* an array */
    struct writer *result;
    bool deferred;
};

struct server {
    /* Writes the result or defers it, or else fails. */
    bool (*on_call)(void *context, struct call *call, probed_error *error);
    void *context;

    int fd;
    uv_poll_t listening;
    uv_timer_t retry;
    uv_prepare_t new_turn; /* before each wait for events */
    uv_idle_t next_turn;   /* while requests wait */
    bool started;
    struct client *clients;
    size_t connections;
    struct user *users;
    struct message message;
    struct writer spare;        /* lent to the client that is being served */
    struct writer notification; /* the latest */
    char buffer[8 * KIB];       /* small, since each flooding client may leave so much unserved */
};

/* A call that is answered later. */
struct ticket {
    struct client *client;
    uint32_t id;
    struct ticket *next; /* for whoever holds it */
};

/* Takes the listening socket. */
bool server_start(struct server *server, uv_loop_t *loop, int fd, probed_error *error);

/* Takes a new listening socket in place of the old. Clients that are connected stay so. */
void server_replace_socket(struct server *server, int fd);

void server_close(struct server *server);

void server_subscribe(struct call *call);

/* Takes the message. A subscriber that is not reading gets only the latest, once it reads again. */
void server_notify(struct server *server, struct writer *notification);

struct ticket *server_defer(struct call *call, probed_error *error);

/* Sends the error, or else the result, and frees the ticket. Its client may be gone. */
void server_answer(struct ticket *ticket, const struct writer *result, const probed_error *error);
