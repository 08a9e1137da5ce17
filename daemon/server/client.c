#include "daemon/server/client.h"

#include <unistd.h>

#include "daemon/log.h"
#include "proto/rpc.h"

/* After this long on one client's requests, the others get their turn. */
enum { TURN_NS = 200000 };

/* What the system calls around a turn cost, which are not timed. */
enum { VISIT_NS = 5000 };

/* The largest buffer for replies that is kept for the next client. Idle clients keep none. */
#define SPARE_MAX (64 * KIB)

static void free_if_unused(struct client *client)
{
    struct server *server = client->server;

    if (!client->closed || client->deferred > 0)
        return;
    client->user->clients--;
    users_prune(&server->users);
    free(client);
}

static void on_closed(uv_handle_t *handle)
{
    struct client *client = handle->data;

    if (client->next)
        client->next->previous = client->previous;
    *(client->previous ? &client->previous->next : &client->server->clients) = client->next;
    writer_free(&client->input);
    writer_free(&client->output);
    writer_free(&client->sending);
    client->closed = true;
    free_if_unused(client);
}

static void start_waiting(struct client *client)
{
    struct user *user = client->user;

    *(user->first_waiting ? &user->last_waiting->next_waiting : &user->first_waiting) = client;
    user->last_waiting = client;
    client->waiting = true;
}

static void stop_waiting(struct client *client)
{
    struct user *user = client->user;
    struct client *before = NULL;

    for (struct client *at = user->first_waiting; at != client; at = at->next_waiting)
        before = at;
    *(before ? &before->next_waiting : &user->first_waiting) = client->next_waiting;
    if (user->last_waiting == client)
        user->last_waiting = before;
    client->next_waiting = NULL;
    client->waiting = false;
}

void client_disconnect(struct client *client)
{
    if (client->closing)
        return;
    if (client->waiting)
        stop_waiting(client);
    client->closing = true;
    client->server->connections--;
    client->user->connections--;
    client->user->buffer_bytes -= client->charged_bytes;
    uv_close((uv_handle_t *)&client->pipe, on_closed);
}

static bool is_blocked(const struct client *client)
{
    return client->output.size + client->sending.size >= SERVER_QUEUE_MAX ||
           client->deferred >= SERVER_DEFERRED_MAX;
}

static void return_output(struct client *client)
{
    struct writer *spare = &client->server->spare;

    if (spare->capacity > 0 || client->output.capacity > SPARE_MAX) {
        writer_free(&client->output);
        return;
    }
    *spare = (struct writer){.data = client->output.data, .capacity = client->output.capacity};
    client->output = (struct writer){0};
}

static void borrow_output(struct client *client)
{
    if (client->output.capacity > 0 || client->output.failed)
        return;
    client->output = client->server->spare;
    client->server->spare = (struct writer){0};
}

static void on_written(uv_write_t *write, int status)
{
    struct client *client = write->handle->data;

    writer_free(&client->sending);
    if (status < 0)
        client_disconnect(client);
    client_update(client);
}

static void flush(struct client *client)
{
    uv_stream_t *stream = (uv_stream_t *)&client->pipe;
    uv_buf_t buffer = uv_buf_init(client->output.data, (unsigned)client->output.size);

    if (client->output.size == 0)
        return_output(client);
    if (client->output.size == 0 || client->sending.size > 0)
        return;

    /* Nearly always the socket takes it all, which saves a turn of the loop. */
    int written = uv_try_write(stream, &buffer, 1);
    if (written == (int)buffer.len) {
        return_output(client);
        return;
    }
    if (written > 0)
        buffer = uv_buf_init(buffer.base + written, (unsigned)buffer.len - (unsigned)written);
    client->sending = client->output;
    client->output = (struct writer){0};
    if ((written < 0 && written != UV_EAGAIN) ||
        uv_write(&client->write, stream, &buffer, 1, on_written) != 0)
        client_disconnect(client);
}

/* After a broken frame there is no finding the next, so the connection ends with the reason. */
static void refuse_stream(struct client *client, const probed_error *error)
{
    rpc_write_error(&client->output, 0, error);
    client->input_ended = true;
}

static void dispatch(struct client *client, const msgpack_object *message)
{
    struct server *server = client->server;
    double type = value_number(value_item(message, 0));
    size_t start = client->output.size;
    probed_error error;
    uint64_t id;

    /* There are none for the daemon, but Neovim's clients open with one. */
    if (type == RPC_NOTIFICATION && value_count(message) == 3)
        return;
    if (type != RPC_REQUEST || !value_uint(value_item(message, 1), &id) || id > UINT32_MAX) {
        error_set(&error, PROBED_ERROR_BAD_PARAMS,
                  "not a MessagePack-RPC request: expected [0, id, method, params]");
        refuse_stream(client, &error);
        return;
    }

    struct call call = {.client = client,
                        .id = (uint32_t)id,
                        .peer = &client->peer,
                        .method = value_item(message, 2),
                        .params = value_item(message, 3),
                        .result = &client->output};
    rpc_begin_result(&client->output, call.id);
    bool ok = value_count(message) == 4 && value_is(call.params, MSGPACK_OBJECT_ARRAY)
                  ? server->on_call(server->context, &call, &error)
                  : FAIL(&error, PROBED_ERROR_BAD_PARAMS,
                         "a request is [0, id, method, params], and params is an array");
    if (!ok || call.deferred)
        client->output.size = start;
    if (!ok)
        rpc_write_error(&client->output, call.id, &error);
}

/* Serves whole requests for one turn. Returns how many bytes it is done with. */
static size_t serve(struct client *client, const char *data, size_t size)
{
    struct message *message = &client->server->message;
    struct user *user = client->user;
    uint64_t started_ns = uv_hrtime();
    uint64_t spent_ns = 0;
    size_t done = 0;
    probed_error error;

    client->backlogged = false;
    borrow_output(client);
    while (done < size && !client->input_ended) {
        if (is_blocked(client) || spent_ns > TURN_NS || user->spent_ns > USER_TURN_NS) {
            client->backlogged = true;
            break;
        }

        enum frame_status status =
            frame_scan(&client->scan, data + done, size - done, SERVER_REQUEST_MAX, &error);
        if (status == FRAME_PARTIAL) {
            spent_ns = uv_hrtime() - started_ns; /* or requests that never end would be free */
            break;
        }
        if (status == FRAME_WHOLE &&
            message_decode(message, data + done, client->scan.size, &error))
            dispatch(client, &message->root);
        else
            refuse_stream(client, &error);
        done += client->scan.size;
        client->scan = (struct frame_scan){0};
        spent_ns = uv_hrtime() - started_ns;
    }
    user->spent_ns += spent_ns + VISIT_NS;
    return client->input_ended ? size : done;
}

static void serve_input(struct client *client)
{
    writer_consume(&client->input, serve(client, client->input.data, client->input.size));
    if (client->input.size == 0)
        writer_free(&client->input);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct client *client = handle->data;

    (void)suggested;
    *buffer = uv_buf_init(client->server->buffer, sizeof client->server->buffer);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct client *client = stream->data;

    if (size == UV_EOF) {
        client->input_ended = true; /* it may still be reading, as `nc -N` does */
    } else if (size < 0) {
        client_disconnect(client);
    } else if (client->input.size > 0) {
        write_raw(&client->input, buffer->base, (size_t)size);
        serve_input(client);
    } else {
        size_t done = serve(client, buffer->base, (size_t)size);

        write_raw(&client->input, buffer->base + done, (size_t)size - done);
    }
    client_update(client);
}

/* Each user's clients take turns, for as long as one turn of the user's lasts. */
static void on_next_turn(uv_idle_t *idle)
{
    const struct server *server = idle->data;
    bool any_left = false;

    for (struct user *user = server->users; user; user = user->next) {
        for (user->spent_ns = 0; user->first_waiting && user->spent_ns <= USER_TURN_NS;) {
            struct client *client = user->first_waiting;

            stop_waiting(client);
            serve_input(client);
            client_update(client);
        }
        any_left |= user->first_waiting != NULL;
    }
    if (!any_left)
        uv_idle_stop(idle);
}

void client_evict(struct client *client, const probed_error *why)
{
    rpc_write_error(&client->output, 0, why);
    flush(client);
    client_disconnect(client);
}

/* A user whose buffers are over the limit loses the connection that holds the most. */
static void charge(struct client *client)
{
    size_t bytes = client->input.capacity + client->output.capacity + client->sending.capacity;
    struct user *user = client->user;
    probed_error why;

    user->buffer_bytes += bytes - client->charged_bytes;
    client->charged_bytes = bytes;
    if (user->buffer_bytes <= USER_BUFFERS_MAX)
        return;

    struct client *largest = client;
    for (struct client *other = client->server->clients; other; other = other->next)
        if (other->user == user && !other->closing && other->charged_bytes > largest->charged_bytes)
            largest = other;
    error_set(&why, PROBED_ERROR_LIMIT,
              "a user's unserved requests and unread replies may have at most %zu MiB",
              USER_BUFFERS_MAX / MIB);
    client_evict(largest, &why);
}

void client_update(struct client *client)
{
    if (client->owed_notification && !client->closing && client->sending.size == 0) {
        write_raw(&client->output, client->server->notification.data,
                  client->server->notification.size);
        client->owed_notification = false;
    }
    if (client->input.failed || client->output.failed)
        client_disconnect(client);
    if (!client->closing)
        flush(client);
    if (client->input_ended && client->deferred == 0 && client->sending.size == 0)
        client_disconnect(client);
    if (!client->closing)
        charge(client);
    if (client->closing)
        return;

    bool read = !client->input_ended && !client->backlogged && !is_blocked(client);
    if (read && !client->reading)
        uv_read_start((uv_stream_t *)&client->pipe, on_allocate, on_read);
    else if (!read && client->reading)
        uv_read_stop((uv_stream_t *)&client->pipe);
    client->reading = read;
    if (client->backlogged && !client->waiting && !is_blocked(client)) {
        start_waiting(client);
        uv_idle_start(&client->server->next_turn, on_next_turn);
    }
}

void client_open(struct server *server, int fd, struct peer peer, struct user *user)
{
    struct client *client = allocate(sizeof *client);

    *client =
        (struct client){.server = server, .next = server->clients, .user = user, .peer = peer};
    if (client->next)
        client->next->previous = client;
    server->clients = client;
    server->connections++;
    user->connections++;
    user->clients++;
    uv_pipe_init(server->listening.loop, &client->pipe, 0);
    client->pipe.data = client;
    if (uv_pipe_open(&client->pipe, fd) != 0) {
        close(fd);
        client_disconnect(client);
    }
    client_update(client);
}

void server_subscribe(struct call *call)
{
    call->client->subscribed = true;
}

struct ticket *server_defer(struct call *call, probed_error *error)
{
    struct client *client = call->client;

    if (client->user->deferred >= USER_DEFERRED_MAX) {
        error_set(error, PROBED_ERROR_LIMIT, "a user may wait for at most %d answers",
                  USER_DEFERRED_MAX);
        return NULL;
    }
    struct ticket *ticket = allocate(sizeof *ticket);
    *ticket = (struct ticket){.client = client, .id = call->id};
    client->deferred++;
    client->user->deferred++;
    call->deferred = true;
    return ticket;
}

void server_answer(struct ticket *ticket, const struct writer *result, const probed_error *error)
{
    struct client *client = ticket->client;

    client->deferred--;
    client->user->deferred--;
    if (!client->closing) {
        if (error) {
            rpc_write_error(&client->output, ticket->id, error);
        } else {
            rpc_begin_result(&client->output, ticket->id);
            write_raw(&client->output, result->data, result->size);
            client->output.failed |= result->failed;
        }
        client_update(client);
    }
    free_if_unused(client);
    free(ticket);
}
