#include "daemon/assignment.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "daemon/log.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "proto/codec.h"
#include "proto/form_codec.h"
#include "proto/inbox.h"
#include "proto/worker.h"

struct worker {
    struct assignment assignment;
    struct supervised child;
    uv_signal_t child_signal;
    uv_pipe_t channel;
    uv_timer_t timer;
    uv_write_t write;
    uv_shutdown_t shutdown;
    unsigned open_handles;
    struct writer known;
    struct inbox inbox;
    struct report report;
    bool hurried;
    bool decided;  /* the report is final, whatever else arrives */
    bool reported; /* the owner is done with us */
};

static void on_closed(uv_handle_t *handle)
{
    struct worker *worker = handle->data;

    if (--worker->open_handles > 0)
        return;
    writer_free(&worker->known);
    inbox_free(&worker->inbox);
    draft_free(&worker->report.draft);
    free(worker);
}

static void close_handle(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void conclude(struct worker *worker)
{
    bool owed = !worker->reported;

    worker->reported = true;
    close_handle(&worker->timer);
    close_handle(&worker->channel);
    if (worker->child.pid > 0)
        uv_unref((uv_handle_t *)&worker->child_signal); /* still reaped if it ever ends */
    else
        close_handle(&worker->child_signal);
    if (owed)
        worker->assignment.on_report(worker->assignment.context, &worker->report);
}

static void on_gave_up(uv_timer_t *timer)
{
    conclude(timer->data);
}

/* The first cause is the one that is told. */
static void decide_failure(struct worker *worker, const char *why)
{
    if (worker->decided)
        return;
    worker->decided = true;
    worker->report.progress = REPORT_FAILED;
    text_copy(worker->report.failure, sizeof worker->report.failure, why);
}

static void terminate(struct worker *worker, const char *why)
{
    decide_failure(worker, why);
    supervisor_kill(&worker->child);
    uv_timer_start(&worker->timer, on_gave_up,
                   (uint64_t)(1e3 * fmax(0, worker->child.give_up_s - clock_monotonic())), 0);
}

static void on_deadline(uv_timer_t *timer)
{
    struct worker *worker = timer->data;
    char why[MESSAGE_SIZE];

    text_format(why, sizeof why, "the worker did not finish within %g s",
                worker->assignment.options->deadline_s);
    terminate(worker, why);
}

static bool take_draft(struct worker *worker, const msgpack_object *map, probed_error *error)
{
    struct draft draft = {0};
    bool ok = codec_read_draft(map, &draft, error);

    if (ok)
        draft_add_all(&worker->report.draft, &draft);
    draft_free(&draft);
    return ok;
}

static void keep_readings(struct writer *readings, const msgpack_object *text)
{
    writer_free(readings);
    if (value_is(text, MSGPACK_OBJECT_STR) && text->via.str.size > 0)
        write_raw(readings, text->via.str.ptr, text->via.str.size);
}

static bool handle_message(struct worker *worker, const msgpack_object *message,
                           probed_error *error)
{
    const struct assignment *assignment = &worker->assignment;
    const msgpack_object *word = value_item(message, 0);
    char text[MESSAGE_SIZE];

    value_text(value_item(message, 1), text, sizeof text);
    if (value_equals(word, WORKER_PROGRESS)) {
        assignment->on_progress(assignment->context, text);
    } else if (value_equals(word, WORKER_KINDS)) {
        const msgpack_object *list = value_item(message, 1);
        struct kind_list kinds = {.count = size_max(1, size_min(KINDS_MAX, value_count(list)))};

        for (size_t i = 0; i < kinds.count; i++)
            value_text(value_item(list, i), kinds.designs[i], sizeof kinds.designs[i]);
        assignment->on_kinds(assignment->context, &kinds);
    } else if (value_equals(word, WORKER_FAILED)) {
        decide_failure(worker, text);
    } else if (value_equals(word, WORKER_FORMS) && assignment->forms) {
        struct form_table *forms = codec_read_form_image(value_item(message, 1), error);

        if (!forms)
            return false;
        assignment->on_forms(assignment->context, forms);
    } else if (value_equals(word, WORKER_SAVED)) {
        if (assignment->readings)
            keep_readings(assignment->readings, value_item(message, 1));
    } else if (value_equals(word, WORKER_SLEPT)) {
        worker->report.slept_s = fmax(0, value_number(value_item(message, 1)));
    } else if (!take_draft(worker, value_item(message, 1), error)) {
        return false;
    } else if (value_equals(word, WORKER_DONE)) {
        worker->decided = true;
        worker->report.progress = REPORT_DONE;
    } else {
        assignment->on_report(assignment->context, &worker->report);
    }
    return true;
}

static void receive(struct worker *worker, const char *data, size_t size)
{
    probed_error error;

    if (!worker->decided)
        write_raw(&worker->inbox.bytes, data, size);
    while (!worker->decided) {
        enum frame_status status = inbox_next(&worker->inbox, &error);

        if (status == FRAME_PARTIAL)
            break;
        if (status == FRAME_REFUSED ||
            !handle_message(worker, &worker->inbox.message.root, &error)) {
            error_prefix(&error, "the worker's report is unreadable");
            terminate(worker, error.message);
        }
    }
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char chunk[16 * KIB];

    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(chunk, sizeof chunk);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (size > 0)
        receive(stream->data, buffer->base, (size_t)size);
    else if (size < 0)
        uv_read_stop(stream);
}

/* The exit can be seen before the last words are. */
static void drain(struct worker *worker)
{
    uv_buf_t buffer;
    uv_os_fd_t fd;
    ssize_t size;

    on_allocate(NULL, 0, &buffer);
    while (!worker->decided && uv_fileno((uv_handle_t *)&worker->channel, &fd) == 0 &&
           (size = read(fd, buffer.base, buffer.len)) > 0)
        receive(worker, buffer.base, (size_t)size);
}

static void on_child_signal(uv_signal_t *handle, int number)
{
    struct worker *worker = handle->data;
    char end[MESSAGE_SIZE];
    char why[MESSAGE_SIZE];

    (void)number;
    if (worker->child.pid == 0 || !supervisor_has_ended(&worker->child))
        return;
    drain(worker);
    if (supervisor_describe_end(&worker->child, end, sizeof end))
        text_format(why, sizeof why, "the worker died of %s", end);
    else
        text_format(why, sizeof why, "the worker exited with %s before it finished", end);
    decide_failure(worker, why);
    conclude(worker);
}

/* It leads a group, since a GPU driver may start a compiler. Returns libuv's kind of status. */
static int spawn(struct worker *worker)
{
    const struct assignment *assignment = &worker->assignment;
    const struct options *given = assignment->options;
    char attempt[16];
    char parent[16];
    char deadline[16];
    char wait[16];
    const char *arguments[WORKER_ARGUMENT_COUNT + 1] = {
        [WORKER_PROGRAM] = given->worker,
        [WORKER_GROUP] = group_names[assignment->group],
        [WORKER_SCOPE] = scope_names[assignment->scope],
        [WORKER_ATTEMPT] = attempt,
        [WORKER_PARENT] = parent,
        [WORKER_SYSFS] = given->sysfs,
        [WORKER_PROCFS] = given->procfs,
        [WORKER_DEADLINE] = deadline,
        [WORKER_WAIT] = wait,
        [WORKER_GPU_API] = given->gpu_api,
        [WORKER_GPU_SOFTWARE] = given->gpu_software ? "software" : "",
        [WORKER_ASKED] = assignment->asked ? "asked" : "",
        [WORKER_RECORD] = given->record ? given->record : ""};

    text_format(attempt, sizeof attempt, "%u", assignment->attempt);
    text_format(parent, sizeof parent, "%d", (int)getpid());
    text_format(deadline, sizeof deadline, "%g", given->deadline_s);
    /* The other half of the deadline is for the work itself. */
    text_format(wait, sizeof wait, "%g", fmin(assignment->wait_s, given->deadline_s / 2));
    if (!supervisor_start(&worker->child, arguments, given->record ? given->record_fd : -1, true))
        return uv_translate_sys_error(errno);
    return uv_pipe_open(&worker->channel, worker->child.channel);
}

struct worker *worker_start(uv_loop_t *loop, const struct assignment *assignment)
{
    struct worker *worker = allocate(sizeof *worker);

    worker->assignment = *assignment;
    worker->report = (struct report){.group = assignment->group, .scope = assignment->scope};
    uv_pipe_init(loop, &worker->channel, 0);
    uv_timer_init(loop, &worker->timer);
    uv_signal_init(loop, &worker->child_signal);
    worker->child_signal.data = worker->channel.data = worker->timer.data = worker;
    worker->open_handles = 3;

    int status = uv_signal_start(&worker->child_signal, on_child_signal, SIGCHLD);
    if (status == 0)
        status = spawn(worker);

    codec_write_profile(&worker->known, assignment->known);
    if (assignment->readings && assignment->readings->size > 0)
        write_string(&worker->known, assignment->readings->data, assignment->readings->size);
    else
        write_text(&worker->known, "");
    if (assignment->forms)
        write_bytes(&worker->known, assignment->forms, form_table_size(assignment->forms));
    uv_buf_t known = uv_buf_init(worker->known.data, (unsigned)worker->known.size);
    if (status == 0)
        status = uv_write(&worker->write, (uv_stream_t *)&worker->channel, &known, 1, NULL);
    if (status == 0)
        status = uv_read_start((uv_stream_t *)&worker->channel, on_allocate, on_read);

    uv_update_time(loop);
    uv_timer_start(&worker->timer, on_deadline, (uint64_t)(assignment->options->deadline_s * 1000),
                   0);
    if (status != 0) {
        char why[MESSAGE_SIZE];

        text_format(why, sizeof why, "cannot start %s: %s", assignment->options->worker,
                    uv_strerror(status));
        terminate(worker, why);
    }
    return worker;
}

/* libuv 1.43 needs one. */
static void on_shut_down(uv_shutdown_t *request, int status)
{
    (void)request;
    (void)status;
}

void worker_hurry(struct worker *worker)
{
    if (!worker->hurried)
        uv_shutdown(&worker->shutdown, (uv_stream_t *)&worker->channel, on_shut_down);
    worker->hurried = true;
}

void worker_cancel(struct worker *worker)
{
    worker->reported = true;
    terminate(worker, "cancelled");
}
