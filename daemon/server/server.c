#include "daemon/server/server.h"

#include <sys/socket.h>

#include "daemon/log.h"
#include "proto/frame.h"
#include "proto/rpc.h"

/* After this long on one client's requests, the others get their turn. */
enum { TURN_NS = 200000 };

/* An idle client keeps no buffer larger than this. */
#define BUFFER_KEPT (16 * KIB)

struct client {
    uv_pipe_t pipe;
    struct server *server;
    struct client *previous, *next;
    struct peer peer;

    struct writer input; /* what has arrived but is not yet served */
    struct frame_scan scan;
    struct writer output;  /* replies not yet handed to libuv */
    struct writer sending; /* those that it is writing */
    uv_write_t write;

    unsigned deferred;
    bool subscribed, owed_notification;
    bool reading;
    bool backlogged; /* the input may hold whole requests */
    bool input_ended;
    bool closing, closed;
};

static void update(struct client *client);

static void free_if_unused(struct client *client)
{
    if (client->closed && client->deferred == 0)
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

static void disconnect(struct client *client)
{
    if (!client->closing)
        uv_close((uv_handle_t *)&client->pipe, on_closed);
    client->closing = true;
}

static bool is_blocked(const struct client *client)
{
    return client->output.size + client->sending.size >= SERVER_QUEUE_MAX ||
           client->deferred >= SERVER_DEFERRED_MAX;
}

static void empty_buffer(struct writer *buffer)
{
    if (buffer->capacity > BUFFER_KEPT)
        writer_free(buffer);
    buffer->size = 0;
}

static void on_written(uv_write_t *write, int status)
{
    struct client *client = write->handle->data;

    writer_free(&client->sending);
    if (status < 0)
        disconnect(client);
    update(client);
}

static void flush(struct client *client)
{
    uv_stream_t *stream = (uv_stream_t *)&client->pipe;
    uv_buf_t buffer = uv_buf_init(client->output.data, (unsigned)client->output.size);

    if (client->output.size == 0 || client->sending.size > 0)
        return;

    /* Nearly always the socket takes it all, which saves a turn of the loop. */
    int written = uv_try_write(stream, &buffer, 1);
    if (written == (int)buffer.len) {
        empty_buffer(&client->output);
        return;
    }
    if (written > 0)
        buffer = uv_buf_init(buffer.base + written, (unsigned)buffer.len - (unsigned)written);
    client->sending = client->output;
    client->output = (struct writer){0};
    if ((written < 0 && written != UV_EAGAIN) ||
        uv_write(&client->write, stream, &buffer, 1, on_written) != 0)
        disconnect(client);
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
    uint64_t turn_ends = 0;
    size_t done = 0;
    probed_error error;

    client->backlogged = false;
    while (done < size && !client->input_ended) {
        if (done > 0 && turn_ends == 0)
            turn_ends = uv_hrtime() + TURN_NS; /* a lone request never reads the clock */
        if (is_blocked(client) || (done > 0 && uv_hrtime() > turn_ends)) {
            client->backlogged = true;
            break;
        }

        enum frame_status status =
            frame_scan(&client->scan, data + done, size - done, SERVER_REQUEST_MAX, &error);
        if (status == FRAME_PARTIAL)
            break;
        if (status == FRAME_WHOLE &&
            message_decode(message, data + done, client->scan.size, &error))
            dispatch(client, &message->root);
        else
            refuse_stream(client, &error);
        done += client->scan.size;
        client->scan = (struct frame_scan){0};
    }
    return client->input_ended ? size : done;
}

static void serve_input(struct client *client)
{
    writer_consume(&client->input, serve(client, client->input.data, client->input.size));
    if (client->input.size == 0)
        empty_buffer(&client->input);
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
        disconnect(client);
    } else if (client->input.size > 0) {
        write_raw(&client->input, buffer->base, (size_t)size);
        serve_input(client);
    } else {
        size_t done = serve(client, buffer->base, (size_t)size);

        write_raw(&client->input, buffer->base + done, (size_t)size - done);
    }
    update(client);
}

static bool can_resume(const struct client *client)
{
    return client->backlogged && !client->closing && !is_blocked(client);
}

static void on_next_turn(uv_idle_t *idle)
{
    struct server *server = idle->data;

    uv_idle_stop(idle);
    for (struct client *client = server->clients; client; client = client->next) {
        if (can_resume(client)) {
            serve_input(client);
            update(client);
        }
    }
}

/* Sends what can be sent, then decides what the client waits for next. Every event ends here. */
static void update(struct client *client)
{
    if (client->owed_notification && !client->closing && client->sending.size == 0) {
        write_raw(&client->output, client->server->notification.data,
                  client->server->notification.size);
        client->owed_notification = false;
    }
    if (client->input.failed || client->output.failed)
        disconnect(client);
    if (!client->closing)
        flush(client);
    if (client->input_ended && client->deferred == 0 && client->sending.size == 0)
        disconnect(client);
    if (client->closing)
        return;

    bool read = !client->input_ended && !client->backlogged && !is_blocked(client);
    if (read && !client->reading)
        uv_read_start((uv_stream_t *)&client->pipe, on_allocate, on_read);
    else if (!read && client->reading)
        uv_read_stop((uv_stream_t *)&client->pipe);
    client->reading = read;
    if (can_resume(client))
        uv_idle_start(&client->server->next_turn, on_next_turn);
}

static void on_connection(uv_stream_t *listening, int status)
{
    struct server *server = listening->data;
    uv_os_fd_t fd;

    if (status < 0)
        return;

    struct client *client = allocate(sizeof *client);
    client->server = server;
    client->next = server->clients;
    if (client->next)
        client->next->previous = client;
    server->clients = client;
    uv_pipe_init(listening->loop, &client->pipe, 0);
    client->pipe.data = client;
    if (uv_accept(listening, (uv_stream_t *)&client->pipe) != 0 ||
        uv_fileno((uv_handle_t *)&client->pipe, &fd) != 0 || !os_peer(fd, &client->peer))
        disconnect(client);
    update(client);
}

bool server_start(struct server *server, uv_loop_t *loop, int fd, probed_error *error)
{
    uv_pipe_init(loop, &server->pipe, 0);
    uv_idle_init(loop, &server->next_turn);
    server->pipe.data = server->next_turn.data = server;
    server->started = true;

    int status = uv_pipe_open(&server->pipe, fd);
    if (status == 0)
        status = uv_listen((uv_stream_t *)&server->pipe, SOMAXCONN, on_connection);
    return status == 0 ||
           FAIL(error, PROBED_ERROR_SYSTEM, "cannot listen: %s", uv_strerror(status));
}

void server_close(struct server *server)
{
    if (!server->started)
        return;
    for (struct client *client = server->clients; client; client = client->next)
        disconnect(client);
    uv_close((uv_handle_t *)&server->pipe, NULL);
    uv_close((uv_handle_t *)&server->next_turn, NULL);
    message_free(&server->message);
    writer_free(&server->notification);
    server->started = false;
}

void server_subscribe(struct call *call)
{
    call->client->subscribed = true;
}

void server_notify(struct server *server, struct writer *notification)
{
    if (!server->started || notification->failed) {
        writer_free(notification);
        return;
    }
    writer_free(&server->notification);
    server->notification = *notification;
    for (struct client *client = server->clients; client; client = client->next) {
        client->owed_notification = client->subscribed;
        if (client->subscribed)
            update(client);
    }
}

struct ticket *server_defer(struct call *call)
{
    struct ticket *ticket = allocate(sizeof *ticket);

    *ticket = (struct ticket){.client = call->client, .id = call->id};
    call->client->deferred++;
    call->deferred = true;
    return ticket;
}

void server_answer(struct ticket *ticket, const struct writer *result, const probed_error *error)
{
    struct client *client = ticket->client;

    client->deferred--;
    if (!client->closing) {
        if (error) {
            rpc_write_error(&client->output, ticket->id, error);
        } else {
            rpc_begin_result(&client->output, ticket->id);
            write_raw(&client->output, result->data, result->size);
            client->output.failed |= result->failed;
        }
        update(client);
    }
    free_if_unused(client);
    free(ticket);
}
