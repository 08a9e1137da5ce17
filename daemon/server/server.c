/* Who gets in. client.c serves them. */
#include "daemon/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/server/client.h"
#include "proto/rpc.h"

/* The most that macOS allows, and room for several users at their limit. */
enum { DESCRIPTORS_WANTED = 10240 };

/* Beyond what it has open: for a worker, the database's journal, the profile and the sensors. */
enum { DESCRIPTORS_SPARE = 16, DESCRIPTORS_OWN = 24 };

enum { ACCEPTS_PER_TURN = 32 }; /* libuv's own listener would stay with a flood until it ends */
enum { ACCEPT_RETRY_MS = 50 };

static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DESCRIPTORS_WANTED) {
        limit.rlim_cur = limit.rlim_max < DESCRIPTORS_WANTED ? limit.rlim_max : DESCRIPTORS_WANTED;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Asked each time, since the limit can be changed from outside. */
static size_t capacity(void)
{
    enum { RESERVED = DESCRIPTORS_OWN + DESCRIPTORS_SPARE };
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > DESCRIPTORS_WANTED)
        return DESCRIPTORS_WANTED - RESERVED;
    return limit.rlim_cur > RESERVED + DESCRIPTORS_SPARE ? limit.rlim_cur - RESERVED
                                                         : DESCRIPTORS_SPARE;
}

/* When the daemon is full, whoever has the most connections gives one up to a user with fewer. */
static bool make_room(struct server *server, const struct user *user, probed_error *error)
{
    size_t room = capacity();

    if (user->connections >= USER_CONNECTIONS_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "a user may have at most %d connections",
                    USER_CONNECTIONS_MAX);
    if (server->connections < room)
        return true;

    const struct user *greediest = users_most_connected(server->users);
    error_set(error, PROBED_ERROR_LIMIT, "the daemon has descriptors for only %zu connections",
              room);
    if (greediest->connections <= user->connections + 1)
        return false;

    struct client *newest = server->clients;
    while (newest->user != greediest || newest->closing)
        newest = newest->next;
    client_evict(newest, error);
    return true;
}

static void admit(struct server *server, int fd)
{
    struct writer refusal = {0};
    struct peer peer;
    probed_error error;

    if (fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && os_peer(fd, &peer)) {
        struct user *user = users_find(&server->users, peer.uid);

        if (make_room(server, user, &error)) {
            client_open(server, fd, peer, user);
            return;
        }
        rpc_write_error(&refusal, 0, &error);
        send(fd, refusal.data, refusal.size, MSG_DONTWAIT);
        writer_free(&refusal);
    }
    close(fd);
}

static void on_retry(uv_timer_t *retry);

static void on_connection(uv_poll_t *listening, int status, int events)
{
    struct server *server = listening->data;

    (void)status;
    (void)events;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept(server->fd, NULL, NULL);

        if (fd >= 0) {
            admit(server, fd);
        } else if (errno == EAGAIN) {
            break;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            /* Out of descriptors or memory. The clients wait in the backlog, and we do not spin. */
            uv_poll_stop(listening);
            uv_timer_start(&server->retry, on_retry, ACCEPT_RETRY_MS, 0);
            break;
        }
    }
    users_prune(&server->users);
}

static void on_retry(uv_timer_t *retry)
{
    struct server *server = retry->data;

    uv_poll_start(&server->listening, UV_READABLE, on_connection);
}

static void on_new_turn(uv_prepare_t *prepare)
{
    const struct server *server = prepare->data;

    for (struct user *user = server->users; user; user = user->next)
        user->spent_ns = 0;
}

bool server_start(struct server *server, uv_loop_t *loop, int fd, probed_error *error)
{
    int status = uv_poll_init(loop, &server->listening, fd);

    if (status != 0)
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot listen: %s", uv_strerror(status));
    raise_descriptor_limit();
    uv_timer_init(loop, &server->retry);
    uv_idle_init(loop, &server->next_turn);
    uv_prepare_init(loop, &server->new_turn);
    server->listening.data = server->retry.data = server;
    server->next_turn.data = server->new_turn.data = server;
    server->fd = fd;
    server->started = true;
    uv_prepare_start(&server->new_turn, on_new_turn);
    on_retry(&server->retry);
    return true;
}

/* Under the old number, which the poll handle is tied to. */
void server_replace_socket(struct server *server, int fd)
{
    uv_poll_stop(&server->listening);
    dup2(fd, server->fd);
    fcntl(server->fd, F_SETFD, FD_CLOEXEC);
    close(fd);
    on_retry(&server->retry);
}

void server_close(struct server *server)
{
    if (!server->started)
        return;
    for (struct client *client = server->clients; client; client = client->next)
        client_disconnect(client);
    uv_close((uv_handle_t *)&server->listening, NULL);
    uv_close((uv_handle_t *)&server->retry, NULL);
    uv_close((uv_handle_t *)&server->next_turn, NULL);
    uv_close((uv_handle_t *)&server->new_turn, NULL);
    close(server->fd);
    message_free(&server->message);
    writer_free(&server->spare);
    writer_free(&server->notification);
    server->started = false;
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
            client_update(client);
    }
}
