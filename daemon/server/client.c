#include "daemon/server/client.h"

#include <unistd.h>

#include "daemon/log.h"
#include "daemon/server/dispatch.h"
#include "daemon/server/output.h"
#include "daemon/server/waiting.h"
#include "proto/rpc.h"

/* After this long on one client's requests, the others get their turn. */
enum { TURN_NS = 200000 };

/* What the system calls around a turn cost, which are not timed. */
enum { VISIT_NS = 5000 };

void client_free_if_unused(struct client *client)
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
    client_free_if_unused(client);
}

void client_disconnect(struct client *client)
{
    if (client->closing)
        return;
    if (client->waiting)
        waiting_remove(client);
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
    if (!output_flush(client, on_written))
        client_disconnect(client);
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
    output_borrow(client);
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
            dispatch_message(client, &message->root);
        else
            dispatch_refusal(client, &error);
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

            waiting_remove(client);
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
        waiting_add(client);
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
