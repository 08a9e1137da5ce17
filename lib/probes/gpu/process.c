/* The parent's side of process.h. */
#include "lib/probes/gpu/process.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

/* A process that has closed its channel is about to end. */
static const double EXIT_S = 0.5;

void gpu_process_start(struct gpu_process *process, const char *program, struct gpu_request request)
{
    const char *words[] = {program, GPU_PROCESS_ARGUMENT, NULL};

    process->start_errno = supervisor_start(&process->child, words, -1, false) ? 0 : errno;
    request.parent = getpid();
    /* If it has died already, the next receive says how. */
    if (!process->start_errno)
        send(process->child.channel, &request, sizeof request, MSG_NOSIGNAL);
}

static bool ends_by(struct supervised *child, double deadline_s)
{
    while (!supervisor_has_ended(child)) {
        if (clock_monotonic() > deadline_s)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    return true;
}

enum reception { RECEIVED, HUNG_UP, TIMED_OUT };

static enum reception receive(int channel, struct gpu_message *message, double deadline_s)
{
    for (size_t size = 0; size < sizeof *message;) {
        double left_ms = ceil(1e3 * fmax(0, deadline_s - clock_monotonic()));
        int ready = poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, (int)left_ms);
        ssize_t got =
            ready > 0 ? read(channel, (char *)message + size, sizeof *message - size) : -1;

        if (ready == 0)
            return TIMED_OUT;
        if (got == 0 || (got < 0 && errno != EINTR))
            return HUNG_UP;
        size += got > 0 ? (size_t)got : 0;
    }
    return RECEIVED;
}

static void describe_end(struct gpu_message *message, const struct supervised *child, bool crashed)
{
    char end[MESSAGE_SIZE];

    *message = (struct gpu_message){.kind = GPU_END, .code = GAP_FAILED};
    if (!crashed)
        text_copy(message->text, sizeof message->text, "the driver hung, and was stopped");
    else if (supervisor_describe_end(child, end, sizeof end))
        text_format(message->text, sizeof message->text, "the driver crashed with %s", end);
    else
        text_format(message->text, sizeof message->text, "the driver crashed: it exited with %s",
                    end);
}

struct gpu_message gpu_process_receive(struct gpu_process *process, double deadline_s)
{
    struct gpu_message message = {.kind = GPU_END, .code = GAP_FAILED};
    struct supervised *child = &process->child;

    if (process->start_errno) {
        text_format(message.text, sizeof message.text, "cannot start a process for the driver: %s",
                    strerror(process->start_errno));
        return message;
    }

    enum reception reception = receive(child->channel, &message, deadline_s);
    if (reception == RECEIVED && message.kind != GPU_DONE && message.kind != GPU_END)
        return message;

    bool crashed = reception == HUNG_UP && ends_by(child, clock_monotonic() + EXIT_S);
    supervisor_kill(child);
    ends_by(child, child->give_up_s);
    if (reception != RECEIVED)
        describe_end(&message, child, crashed);
    close(child->channel);
    return message;
}
