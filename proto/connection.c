#include "proto/connection.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/host/os.h"
#include "proto/paths.h"
#include "proto/rpc.h"

/* A full backlog gives no event when it drains, so connecting has to try again. */
enum { BACKLOG_RETRY_MS = 2 };

/* Where a refusal may mean a full backlog, it is believed only after this long. */
static const double REFUSAL_MAX_WAIT_S = 0.05;

/* Waits for an event, or for at most `most_ms`. False once the deadline has passed. */
static bool wait_for(int fd, short events, int most_ms, double deadline, probed_error *error)
{
    struct pollfd watch = {.fd = fd, .events = events};
    double left_ms = (deadline - clock_monotonic()) * 1e3;

    if (left_ms <= 0)
        return FAIL(error, PROBED_ERROR_TIMEOUT, "the daemon did not answer in time");
    if (poll(&watch, 1, left_ms < most_ms ? (int)left_ms + 1 : most_ms) < 0 && errno != EINTR)
        return FAIL_ERRNO(error, "cannot wait for the daemon");
    return true;
}

static bool connect_to(int fd, const struct sockaddr_un *address, double deadline,
                       probed_error *error)
{
    while (connect(fd, (const struct sockaddr *)address, sizeof *address) != 0 &&
           errno != EISCONN) {
        if (errno == ENOENT || errno == ECONNREFUSED || errno == ENOTDIR)
            return FAIL(error, PROBED_ERROR_NO_DAEMON, "no daemon at %s", address->sun_path);
        if (errno != EAGAIN && errno != EINTR && errno != EINPROGRESS && errno != EALREADY)
            return FAIL_ERRNO(error, "cannot connect to %s", address->sun_path);
        if (!wait_for(-1, 0, BACKLOG_RETRY_MS, deadline, error))
            return false;
    }
    return true;
}

static bool try_to_open(struct connection *connection, const struct sockaddr_un *address,
                        double deadline, bool *refused, probed_error *error)
{
    *refused = false;
    if ((connection->fd = os_socket()) < 0)
        return FAIL_ERRNO(error, "cannot create a socket");
    if (connect_to(connection->fd, address, deadline, error))
        return true;
    *refused = errno == ECONNREFUSED;
    connection_close(connection);
    return false;
}

bool connection_open(struct connection *connection, const char *run_dir, double deadline,
                     probed_error *error)
{
    double patient_until = clock_monotonic() + REFUSAL_MAX_WAIT_S;
    struct sockaddr_un address;
    bool refused;

    *connection = (struct connection){.fd = -1};
    if (!paths_socket(run_dir, &address, error))
        return false;
    while (!try_to_open(connection, &address, deadline, &refused, error))
        if (!refused || !os_refuses_when_full ||
            !wait_for(-1, 0, BACKLOG_RETRY_MS, patient_until < deadline ? patient_until : deadline,
                      NULL))
            return false;
    return true;
}

bool connection_find(struct connection *connection, const char *chosen_dir, double deadline,
                     probed_error *error)
{
    struct run_dirs dirs = {.chosen = chosen_dir};
    probed_error cause;

    while (paths_next_run_dir(&dirs)) {
        if (connection_open(connection, dirs.path, deadline, &cause))
            return true;
        if (cause.code != PROBED_ERROR_NO_DAEMON)
            return FAIL(error, cause.code, "%s", cause.message);
    }
    return paths_fail_no_daemon(&dirs, error);
}

bool connection_finds_daemon(const char *chosen_dir, double deadline)
{
    struct connection connection = {.fd = -1};
    probed_error error;

    if (!connection_find(&connection, chosen_dir, deadline, &error))
        return error.code == PROBED_ERROR_TIMEOUT;
    connection_close(&connection);
    return true;
}

void connection_close(struct connection *connection)
{
    if (connection->fd >= 0)
        close(connection->fd);
    connection->fd = -1;
    inbox_free(&connection->inbox);
}

static bool send_all(int fd, const struct writer *bytes, double deadline, probed_error *error)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t sent = send(fd, bytes->data + done, bytes->size - done, MSG_NOSIGNAL);

        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN && errno != EINTR)
            return true; /* the daemon hung up; reading will tell whether it said why */
        else if (!wait_for(fd, POLLOUT, INT32_MAX, deadline, error))
            return false;
    }
    return true;
}

const msgpack_object *connection_receive(struct connection *connection, double deadline,
                                         probed_error *error)
{
    enum frame_status status;
    char chunk[4096]; /* small: a compiler's threads may have little stack */
    bool drained = false;

    while ((status = inbox_next(&connection->inbox, error)) == FRAME_PARTIAL) {
        /* Not only after EAGAIN: a peer that always has one more byte must meet the deadline. */
        if (drained && !wait_for(connection->fd, POLLIN, INT32_MAX, deadline, error))
            return NULL;

        ssize_t got = recv(connection->fd, chunk, sizeof chunk, 0);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
            error_set(error, PROBED_ERROR_NO_DAEMON, "the daemon closed the connection");
            return NULL;
        }
        if (got > 0)
            write_raw(&connection->inbox.bytes, chunk, (size_t)got);
        drained = got < (ssize_t)sizeof chunk;
    }
    if (status == FRAME_WHOLE)
        return &connection->inbox.message.root;
    if (error && error->code != PROBED_ERROR_NO_MEMORY)
        error->code = PROBED_ERROR_DAMAGED;
    error_prefix(error, "bad reply from the daemon");
    return NULL;
}

bool connection_send(struct connection *connection, const char *method, const struct writer *params,
                     double deadline, probed_error *error)
{
    struct writer request = {0};

    rpc_begin_request(&request, ++connection->last_id, method);
    if (params)
        write_raw(&request, params->data, params->size);
    else
        write_array(&request, 0);

    bool ok = request.failed || (params && params->failed)
                  ? FAIL_MEMORY(error)
                  : send_all(connection->fd, &request, deadline, error);
    writer_free(&request);
    return ok;
}

const msgpack_object *connection_await(struct connection *connection, double deadline,
                                       probed_error *error)
{
    const msgpack_object *reply;

    while ((reply = connection_receive(connection, deadline, error))) {
        if (value_count(reply) == 4 && value_number(value_item(reply, 0)) == RPC_RESPONSE) {
            /* A refusal of the whole connection has id 0, so an error counts whatever its id. */
            if (!value_is(value_item(reply, 2), MSGPACK_OBJECT_NIL)) {
                rpc_read_error(value_item(reply, 2), error);
                return NULL;
            }
            if (value_number(value_item(reply, 1)) == connection->last_id)
                return value_item(reply, 3);
        }
        if (!wait_for(-1, 0, 0, deadline, error))
            break;
    }
    return NULL;
}

const msgpack_object *connection_call(struct connection *connection, const char *method,
                                      const struct writer *params, double deadline,
                                      probed_error *error)
{
    return connection_send(connection, method, params, deadline, error)
               ? connection_await(connection, deadline, error)
               : NULL;
}

const msgpack_object *connection_change(const msgpack_object *message)
{
    bool changed = value_number(value_item(message, 0)) == RPC_NOTIFICATION &&
                   value_equals(value_item(message, 1), "changed");

    return changed ? value_item(value_item(message, 2), 0) : NULL;
}
