/*
 * A client's end of the socket. It never raises SIGPIPE, and no call outlasts its deadline, which
 * is a time on clock_monotonic(), or INFINITY.
 */
#pragma once

#include "proto/inbox.h"

struct connection {
    int fd;
    uint32_t last_id;
    struct inbox inbox;
};

/* Needs no closing if it fails. */
bool connection_open(struct connection *connection, const char *run_dir, double deadline,
                     probed_error *error);

/* The same in the first of paths_next_run_dir() that has a daemon. */
bool connection_find(struct connection *connection, const char *chosen_dir, double deadline,
                     probed_error *error);

/* Whether one is listening there, even if it is too busy to answer. */
bool connection_finds_daemon(const char *chosen_dir, double deadline);

void connection_close(struct connection *connection);

/* `params` holds an array, or is NULL for none. The result lasts until the next call. */
const msgpack_object *connection_call(struct connection *connection, const char *method,
                                      const struct writer *params, double deadline,
                                      probed_error *error);

/* The two halves of a call. After a timeout, the second may be tried again. */
bool connection_send(struct connection *connection, const char *method, const struct writer *params,
                     double deadline, probed_error *error);
const msgpack_object *connection_await(struct connection *connection, double deadline,
                                       probed_error *error);

/* The next message of any type. With a deadline in the past, only one that has already arrived. */
const msgpack_object *connection_receive(struct connection *connection, double deadline,
                                         probed_error *error);

/* The params of a `changed` notification; NULL for any other message. */
const msgpack_object *connection_change(const msgpack_object *message);
