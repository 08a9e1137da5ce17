/* Notifications of new profiles. */
#include "client/libprobed/handle.h"
#include "lib/base/clock.h"
#include "proto/connection.h"

/* A peer that never stops talking must not keep the caller. It is told to look for itself. */
enum { MESSAGES_AT_ONCE_MAX = 4096 };

struct probed_watch {
    struct connection connection;
};

probed_watch *probed_watch_open(const probed_options *options, probed_error *error)
{
    probed_options complete = options_complete(options);
    double deadline = clock_monotonic() + complete.timeout_ms / 1e3;

    if (complete.path) {
        error_set(error, PROBED_ERROR_UNAVAILABLE, "the profile is pinned to %s, and never changes",
                  complete.path);
        return NULL;
    }
    probed_watch *watch = malloc(sizeof *watch);
    if (!watch) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }

    /* A notification that came with the answer would never make the descriptor readable. */
    watch->connection = (struct connection){.fd = -1};
    if (connection_find(&watch->connection, complete.run_dir, deadline, error) &&
        connection_call(&watch->connection, "subscribe", NULL, deadline, error) &&
        probed_watch_read(watch, error) >= 0)
        return watch;
    probed_watch_close(watch);
    return NULL;
}

void probed_watch_close(probed_watch *watch)
{
    if (watch)
        connection_close(&watch->connection);
    free(watch);
}

int probed_watch_fd(const probed_watch *watch)
{
    return watch ? watch->connection.fd : -1;
}

int probed_watch_read(probed_watch *watch, probed_error *error)
{
    probed_error cause = {PROBED_ERROR_BAD_PARAMS, "the watch is NULL"};
    const msgpack_object *message;
    bool changed = false;
    size_t count = 0;

    while (watch && count < MESSAGES_AT_ONCE_MAX &&
           (message = connection_receive(&watch->connection, 0, &cause)))
        changed |= ++count == MESSAGES_AT_ONCE_MAX || connection_change(message);

    /* After a change, the next call meets the same failure again. */
    bool failed = !changed && cause.code != PROBED_ERROR_TIMEOUT;
    if (error)
        *error = failed ? cause : (probed_error){0};
    return failed ? -1 : changed;
}
