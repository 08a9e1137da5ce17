/* The parent's side of process.h. */
#include "lib/probes/gpu/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS has no header for it */

/* For a killed process to go, and to free the GPU. One that is stuck in a driver is left behind. */
static const double REAP_S = 0.5;

static int spawn(pid_t *pid, const char *program, int channel)
{
    char *arguments[] = {(char *)program, GPU_PROCESS_ARGUMENT, NULL};
    posix_spawn_file_actions_t actions;
    int status = posix_spawn_file_actions_init(&actions);

    if (status != 0)
        return status;
    status = posix_spawn_file_actions_adddup2(&actions, channel, GPU_PROCESS_CHANNEL_FD);
    if (status == 0)
        status = posix_spawn(pid, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

void gpu_process_start(struct gpu_process *process, const char *program, struct gpu_request request)
{
    int ends[2];

    *process = (struct gpu_process){.channel = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
        process->start_errno = errno;
        return;
    }
    process->channel = ends[0];
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    /* Sent while we hold both ends, so that a process's early death cannot raise SIGPIPE. */
    request.parent = getpid();
    process->start_errno = file_write_all(ends[0], &request, sizeof request)
                               ? spawn(&process->pid, program, ends[1])
                               : errno;
    close(ends[1]);
}

/* Its wait status, or -1 if it is still there at the deadline. */
static int reap(pid_t pid, double deadline_s)
{
    int status;

    while (waitpid(pid, &status, WNOHANG) != pid) {
        if (clock_monotonic() > deadline_s)
            return -1;
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    return status;
}

enum hearing { HEARD, HUNG_UP, SILENT };

static enum hearing receive(int channel, struct gpu_message *message, double deadline_s)
{
    for (size_t size = 0; size < sizeof *message;) {
        double left_ms = ceil(1e3 * fmax(0, deadline_s - clock_monotonic()));
        int ready = poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, (int)left_ms);
        ssize_t got =
            ready > 0 ? read(channel, (char *)message + size, sizeof *message - size) : -1;

        if (ready == 0)
            return SILENT;
        if (got == 0 || (got < 0 && errno != EINTR))
            return HUNG_UP;
        size += got > 0 ? (size_t)got : 0;
    }
    return HEARD;
}

static void describe_end(struct gpu_message *message, enum hearing hearing, int status)
{
    *message = (struct gpu_message){.kind = GPU_END, .code = GAP_FAILED};
    if (hearing == SILENT || status == -1)
        text_copy(message->text, sizeof message->text, "the driver hung, and was stopped");
    else if (WIFSIGNALED(status))
        text_format(message->text, sizeof message->text, "the driver crashed with signal %d (%s)",
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        text_format(message->text, sizeof message->text,
                    "the driver crashed: it exited with status %d", WEXITSTATUS(status));
}

struct gpu_message gpu_process_receive(struct gpu_process *process, double deadline_s)
{
    struct gpu_message message = {.kind = GPU_END, .code = GAP_FAILED};

    if (process->start_errno) {
        text_format(message.text, sizeof message.text, "cannot start a process for the driver: %s",
                    strerror(process->start_errno));
    } else {
        enum hearing hearing = receive(process->channel, &message, deadline_s);

        if (hearing == HEARD && message.kind != GPU_DONE && message.kind != GPU_END)
            return message;
        int status = hearing == HUNG_UP ? reap(process->pid, clock_monotonic() + REAP_S) : -1;
        if (status == -1) {
            kill(process->pid, SIGKILL);
            reap(process->pid, clock_monotonic() + REAP_S);
        }
        if (hearing != HEARD)
            describe_end(&message, hearing, status);
    }
    if (process->channel >= 0)
        close(process->channel);
    return message;
}
