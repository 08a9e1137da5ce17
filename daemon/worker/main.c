/* probed-worker: measures one group and reports to the daemon. proto/worker.h has the protocol. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/worker/sweep.h"
#include "lib/base/arguments.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/learn/observation.h"
#include "lib/probes/gpu/process.h"
#include "lib/probes/probe.h"
#include "proto/codec.h"
#include "proto/form_codec.h"
#include "proto/inbox.h"
#include "proto/worker.h"

static probe_fn *const probes[GROUP_COUNT] = {
    [GROUP_CPU] = probe_cpu,
    [GROUP_MEMORY] = probe_memory,
    [GROUP_MATRIX] = probe_matrix,
    [GROUP_GPU] = probe_gpu,
    [GROUP_INSTRUCTIONS] = probe_instructions,
};

/* With nobody to hear the results there is no point in going on. */
static void send_message(struct writer *message)
{
    if (message->failed || !file_write_all(SUPERVISED_CHANNEL_FD, message->data, message->size))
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

static void send_draft(const char *word, const struct draft *draft)
{
    struct writer message = {0};
    probed_error error;
    struct profile *profile = profile_build(draft, 0, false, &error);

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
    send_draft(WORKER_EARLY, &probe->report);
}

static void publish_forms(struct probe *probe, const struct form_table *forms)
{
    struct writer message = {0};

    (void)probe;
    write_array(&message, 2);
    write_text(&message, WORKER_FORMS);
    write_bytes(&message, forms, form_table_size(forms));
    send_message(&message);
}

static void progress(struct probe *probe, const char *activity)
{
    (void)probe;
    send_text(WORKER_PROGRESS, activity);
}

static bool load_topology(struct topology *topology, probed_error *error)
{
    struct writer message = {0};

    if (!topology_load(topology, error))
        return false;
    write_array(&message, 2);
    write_text(&message, WORKER_KINDS);
    write_array(&message, topology->kind_count);
    for (size_t i = 0; i < topology->kind_count; i++)
        write_text(&message, topology->kinds[i].design);
    send_message(&message);
    return true;
}

/* What one run of the worker holds. */
struct task {
    struct probe probe;
    struct topology topology;
    struct draft known;
    struct form_table *forms;
    struct tick tick;
    char *resumed, *saved;
    size_t saved_size;
    double slept_s;
};

static bool sleep_unless_hurried(struct probe *probe, double seconds)
{
    struct pollfd channel = {.fd = SUPERVISED_CHANNEL_FD, .events = POLLIN};
    double started_s = clock_monotonic();
    bool hurried = poll(&channel, 1, (int)ceil(seconds * 1e3)) > 0;

    CONTAINER_OF(probe, struct task, probe)->slept_s += clock_monotonic() - started_s;
    return !hurried;
}

static const msgpack_object *receive(struct inbox *inbox, probed_error *error)
{
    enum frame_status status;
    char chunk[16 * KIB];

    while ((status = inbox_next(inbox, error)) == FRAME_PARTIAL) {
        ssize_t got = read(SUPERVISED_CHANNEL_FD, chunk, sizeof chunk);

        if (got > 0)
            write_raw(&inbox->bytes, chunk, (size_t)got);
        else if (got == 0 || errno != EINTR)
            _exit(EXIT_FAILURE);
    }
    return status == FRAME_WHOLE ? &inbox->message.root : NULL;
}

static bool receive_past(struct task *task, enum group group, probed_error *error)
{
    struct inbox inbox = {0};
    const msgpack_object *message = receive(&inbox, error);
    bool ok = message && codec_read_draft(message, &task->known, error) &&
              (message = receive(&inbox, error));

    if (ok && value_is(message, MSGPACK_OBJECT_STR) && message->via.str.size > 0)
        task->probe.resumed = task->resumed = strndup(message->via.str.ptr, message->via.str.size);
    if (ok && group == GROUP_INSTRUCTIONS)
        ok = (message = receive(&inbox, error)) &&
             (task->probe.forms = task->forms = codec_read_form_image(message, error));
    inbox_free(&inbox);
    return ok;
}

static void close_recording(FILE *file)
{
    if (file && (ferror(file) | fclose(file)))
        perror("probed-worker: a file of --record is incomplete");
}

static void send_leftovers(struct task *task)
{
    struct probe *probe = &task->probe;
    struct writer message = {0};

    close_recording(probe->recording);
    close_recording(probe->observations);
    if (probe->saved && fclose(probe->saved) == 0) {
        /* A line that is cut is passed over, and what is lost is measured again. */
        task->saved[size_min(task->saved_size, INBOX_MESSAGE_MAX - KIB)] = '\0';
        send_text(WORKER_SAVED, task->saved);
    }
    write_array(&message, 2);
    write_text(&message, WORKER_SLEPT);
    write_double(&message, task->slept_s);
    send_message(&message);
}

/* The daemon has made it, if the recording is a plain file. */
static FILE *open_observations(const char *recording)
{
    char path[PATH_SIZE];
    int fd = text_format(path, sizeof path, "%s" OBSERVATIONS_SUFFIX, recording)
                 ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                 : -1;

    return fd >= 0 ? fdopen(fd, "a") : NULL;
}

static bool measure(enum group group, enum scope scope, char **arguments, probed_error *error)
{
    struct task task = {0};
    struct probe *probe = &task.probe;

    *probe =
        (struct probe){.scope = scope,
                       .attempt = (unsigned)strtoul(arguments[WORKER_ATTEMPT], NULL, 10),
                       .topology = &task.topology,
                       .quota = os_quota(""),
                       .tick = &task.tick,
                       .known = &task.known,
                       .wait_s = strtod(arguments[WORKER_WAIT], NULL),
                       .program = arguments[WORKER_PROGRAM],
                       .sysfs = arguments[WORKER_SYSFS],
                       .deadline_s = strtod(arguments[WORKER_DEADLINE], NULL),
                       .gpu = {.api = *arguments[WORKER_GPU_API] ? arguments[WORKER_GPU_API] : NULL,
                               .software = *arguments[WORKER_GPU_SOFTWARE],
                               .wake = *arguments[WORKER_ASKED]},
                       .publish = publish,
                       .publish_forms = publish_forms,
                       .progress = progress,
                       .sleep = sleep_unless_hurried};
    if (*arguments[WORKER_RECORD] && fcntl(SUPERVISED_EXTRA_FD, F_SETFD, FD_CLOEXEC) == 0)
        probe->recording = fdopen(SUPERVISED_EXTRA_FD, "a");
    if (probe->recording && group == GROUP_INSTRUCTIONS)
        probe->observations = open_observations(arguments[WORKER_RECORD]);
    if (scope_is_whole(scope) || scope == SCOPE_NOISY)
        probe->saved = open_memstream(&task.saved, &task.saved_size);
    load_init(&probe->load, arguments[WORKER_PROCFS]);
    tick_init(&task.tick, counter_hardware());

    bool ok = receive_past(&task, group, error) && load_topology(&task.topology, error) &&
              probes[group](probe, error);
    send_leftovers(&task);
    send_draft(ok ? WORKER_DONE : WORKER_EARLY, &probe->report);
    draft_free(&probe->report);
    draft_free(&task.known);
    topology_free(&task.topology);
    free(task.forms);
    free(task.resumed);
    free(task.saved);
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
    if (argc == 2 && text_equal(argv[1], GPU_PROCESS_ARGUMENT))
        gpu_process_main();
    if (group < 0 || scope < 0) {
        fputs("probed-worker: only probed starts this; to measure by hand, use probed --once\n",
              stderr);
        return EXIT_USAGE;
    }
    os_die_with_parent((pid_t)strtol(argv[WORKER_PARENT], NULL, 10));

    bool ok = measure(group, scope, argv, &error);
    if (!ok)
        send_text(WORKER_FAILED, error.message);
    if (group == GROUP_INSTRUCTIONS) /* in its sandbox, exit handlers may not be able to work */
        _exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
