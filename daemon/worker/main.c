/* probed-worker: measures one group and reports to the daemon. proto/worker.h has the protocol. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/worker/sweep.h"
#include "lib/base/arguments.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/probe.h"
#include "proto/codec.h"
#include "proto/inbox.h"
#include "proto/worker.h"

static const struct {
    probe_fn *measure; /* NULL if this release has none */
    const char *prefix;
} groups[GROUP_COUNT] = {
    [GROUP_CPU] = {probe_cpu, "cpu"},
    [GROUP_MEMORY] = {probe_memory, "mem"},
    [GROUP_MATRIX] = {probe_matrix, "cpu.matrix"},
    [GROUP_GPU] = {NULL, "gpu"},
};

/* With nobody to hear the results there is no point in going on. */
static void send_message(struct writer *message)
{
    if (message->failed || !file_write_all(WORKER_CHANNEL_FD, message->data, message->size))
        _exit(EXIT_FAILURE);
    writer_free(message);
}

static void send_text(const char *word, const char *text)
{
    struct writer message = {0};

    write_array(&message, 2);
    write_text(&message, word);
    write_text(&message, text);
    send_message(&message);
}

static void send_table(const char *word, const struct table *table)
{
    struct writer message = {0};
    probed_error error;
    struct profile *profile = profile_build(table, 0, false, &error);

    if (!profile) {
        send_text(WORKER_FAILED, error.message);
        return;
    }
    write_array(&message, 2);
    write_text(&message, word);
    codec_write_profile(&message, profile);
    send_message(&message);
    free(profile);
}

static void publish(struct probe *probe)
{
    send_table(WORKER_EARLY, &probe->report);
}

static void progress(struct probe *probe, const char *activity)
{
    (void)probe;
    send_text(WORKER_PROGRESS, activity);
}

static bool receive_known(struct table *known, probed_error *error)
{
    struct inbox inbox = {0};
    enum frame_status status;
    char chunk[16384];

    while ((status = inbox_next(&inbox, error)) == FRAME_PARTIAL) {
        ssize_t got = read(WORKER_CHANNEL_FD, chunk, sizeof chunk);

        if (got > 0)
            write_raw(&inbox.bytes, chunk, (size_t)got);
        else if (got == 0 || errno != EINTR)
            _exit(EXIT_FAILURE);
    }
    bool ok = status == FRAME_WHOLE && codec_read_table(&inbox.message.root, known, error);
    inbox_free(&inbox);
    return ok;
}

static bool measure(enum group group, enum scope scope, unsigned attempt, probed_error *error)
{
    struct topology topology = {0};
    struct table known = {0};
    struct tick tick;
    struct probe probe = {.scope = scope,
                          .attempt = attempt,
                          .topology = &topology,
                          .quota = os_quota(""),
                          .tick = &tick,
                          .known = &known,
                          .publish = publish,
                          .progress = progress};

    if (!groups[group].measure)
        probe_put_gap(&probe, GAP_UNSUPPORTED, "this release does not measure it", "%s",
                      groups[group].prefix);
    tick_init(&tick, counter_hardware());
    bool ok = receive_known(&known, error) && topology_load(&topology, error) &&
              (!groups[group].measure || groups[group].measure(&probe, error));
    send_table(ok ? WORKER_DONE : WORKER_EARLY, &probe.report);
    table_free(&probe.report);
    table_free(&known);
    topology_free(&topology);
    return ok;
}

int main(int argc, char **argv)
{
    int group = argc == 5 ? text_index(argv[1], group_names, GROUP_COUNT) : -1;
    int scope = argc == 5 ? text_index(argv[2], scope_names, SCOPE_COUNT) : -1;
    probed_error error;

    if (argc == 6 && text_equal(argv[1], WORKER_SWEEP))
        return worker_sweep(argv + 2);
    if (group < 0 || scope < 0) {
        fputs("probed-worker: only probed starts this; to measure by hand, use probed --once\n",
              stderr);
        return EXIT_USAGE;
    }
    os_die_with_parent((pid_t)strtol(argv[4], NULL, 10));
    if (measure(group, scope, (unsigned)strtoul(argv[3], NULL, 10), &error))
        return EXIT_SUCCESS;
    send_text(WORKER_FAILED, error.message);
    return EXIT_FAILURE;
}
