/* probed-worker: measures one group and reports to the daemon. proto/worker.h has the protocol. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/worker/sweep.h"
#include "lib/base/arguments.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/gpu/scout.h"
#include "lib/probes/probe.h"
#include "proto/codec.h"
#include "proto/inbox.h"
#include "proto/worker.h"

static probe_fn *const probes[GROUP_COUNT] = {
    [GROUP_CPU] = probe_cpu,
    [GROUP_MEMORY] = probe_memory,
    [GROUP_MATRIX] = probe_matrix,
    [GROUP_GPU] = probe_gpu,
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
    char chunk[16 * KIB];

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

static bool measure(enum group group, enum scope scope, char **arguments, probed_error *error)
{
    struct topology topology = {0};
    struct table known = {0};
    struct tick tick;
    struct probe probe = {
        .scope = scope,
        .attempt = (unsigned)strtoul(arguments[WORKER_ATTEMPT], NULL, 10),
        .topology = &topology,
        .quota = os_quota(""),
        .tick = &tick,
        .known = &known,
        .program = arguments[WORKER_PROGRAM],
        .sysfs = arguments[WORKER_SYSFS],
        .deadline_s = strtod(arguments[WORKER_DEADLINE], NULL),
        .gpu = {.api = *arguments[WORKER_GPU_API] ? arguments[WORKER_GPU_API] : NULL,
                .software = *arguments[WORKER_GPU_SOFTWARE],
                .wake = *arguments[WORKER_ASKED]},
        .publish = publish,
        .progress = progress};

    tick_init(&tick, counter_hardware());
    bool ok = receive_known(&known, error) && topology_load(&topology, error) &&
              probes[group](&probe, error);
    send_table(ok ? WORKER_DONE : WORKER_EARLY, &probe.report);
    table_free(&probe.report);
    table_free(&known);
    topology_free(&topology);
    return ok;
}

int main(int argc, char **argv)
{
    bool whole = argc == WORKER_ARGUMENT_COUNT;
    int group = whole ? text_index(argv[WORKER_GROUP], group_names, GROUP_COUNT) : -1;
    int scope = whole ? text_index(argv[WORKER_SCOPE], scope_names, SCOPE_COUNT) : -1;
    probed_error error;

    if (argc == 2 + SWEEP_ARGUMENT_COUNT && text_equal(argv[1], WORKER_SWEEP))
        return worker_sweep(argv + 2);
    if (argc == 2 && text_equal(argv[1], SCOUT_ARGUMENT))
        scout_main();
    if (group < 0 || scope < 0) {
        fputs("probed-worker: only probed starts this; to measure by hand, use probed --once\n",
              stderr);
        return EXIT_USAGE;
    }
    os_die_with_parent((pid_t)strtol(argv[WORKER_PARENT], NULL, 10));
    if (measure(group, scope, argv, &error))
        return EXIT_SUCCESS;
    send_text(WORKER_FAILED, error.message);
    return EXIT_FAILURE;
}
