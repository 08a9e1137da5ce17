/*
 * One load generator for every server: it sends the same bytes again and again, and counts replies
 * by their size. Prints replies a second, and the median and 99th percentile of a batch in ns.
 *
 * Usage: load SOCKET REQUEST-FILE REPLY-BYTES CLIENTS DEPTH SECONDS
 * It ends early, with its result, on SIGTERM.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "proto/writer.h"

enum { CLIENTS_MAX = 1024, SAMPLES_MAX = 1 << 22 };

struct client {
    int fd;
    size_t owed_bytes;
    double sent_s;
};

static volatile sig_atomic_t stopped;
static struct client clients[CLIENTS_MAX];
static float samples_ns[SAMPLES_MAX];

static void stop(int number)
{
    stopped = number;
}

static void require(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "load: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void send_batch(struct client *client, const struct writer *batch, size_t reply_bytes)
{
    client->owed_bytes = reply_bytes;
    client->sent_s = clock_monotonic();
    require(file_write_all(client->fd, batch->data, batch->size), "cannot send");
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct epoll_event events[CLIENTS_MAX];
    struct file_content request;
    struct writer batch = {0};
    static char reply[64 * KIB];
    size_t batches = 0;

    require(argc == 7 && file_read(argv[2], MIB, &request, NULL), "wrong usage");
    size_t count = size_min(strtoul(argv[4], NULL, 10), CLIENTS_MAX);
    size_t depth = strtoul(argv[5], NULL, 10);
    size_t reply_bytes = depth * strtoul(argv[3], NULL, 10);
    int poller = epoll_create1(0);

    signal(SIGTERM, stop);
    text_copy(address.sun_path, sizeof address.sun_path, argv[1]);
    for (size_t i = 0; i < depth; i++)
        write_raw(&batch, request.data, request.size);
    for (struct client *client = clients; client < clients + count; client++) {
        client->fd = socket(AF_UNIX, SOCK_STREAM, 0);
        require(connect(client->fd, (struct sockaddr *)&address, sizeof address) == 0,
                "cannot connect");
        epoll_ctl(poller, EPOLL_CTL_ADD, client->fd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = client});
    }

    double started_s = clock_monotonic();
    double end_s = started_s + strtod(argv[6], NULL);
    for (size_t i = 0; i < count; i++)
        send_batch(&clients[i], &batch, reply_bytes);
    while (!stopped && clock_monotonic() < end_s && batches + count <= SAMPLES_MAX) {
        for (int ready = epoll_wait(poller, events, CLIENTS_MAX, 1000); ready-- > 0;) {
            struct client *client = events[ready].data.ptr;
            ssize_t got = read(client->fd, reply, sizeof reply);

            require(got > 0 && (size_t)got <= client->owed_bytes, "a reply has the wrong size");
            if ((client->owed_bytes -= (size_t)got) > 0)
                continue;
            samples_ns[batches++] = (float)(1e9 * (clock_monotonic() - client->sent_s));
            send_batch(client, &batch, reply_bytes);
        }
    }
    double seconds = clock_monotonic() - started_s;

    require(batches > 0, "no reply came");
    qsort(samples_ns, batches, sizeof *samples_ns, ascending);
    printf("%.0f %.0f %.0f\n", (double)(batches * depth) / seconds, samples_ns[batches / 2],
           samples_ns[batches * 99 / 100]);
    return EXIT_SUCCESS;
}
