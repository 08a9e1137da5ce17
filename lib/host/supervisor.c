#include "lib/host/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/child.h"

/* For a killed child to go, and to free its GPU. */
static const double REAP_S = 0.5;

bool supervisor_start(struct supervised *child, const char *const *words, int extra_fd,
                      bool leads_group)
{
    int ends[2];

    *child = (struct supervised){.channel = -1, .leads_group = leads_group};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);

    struct child_spec spec = {.words = words,
                              .fds = {CHILD_NO_FD, STDERR_FILENO, STDERR_FILENO, ends[1], extra_fd},
                              .fd_count = SUPERVISED_EXTRA_FD + (extra_fd >= 0),
                              .detached = leads_group};
    pid_t pid;
    bool started = child_spawn(&spec, &pid);
    int cause = errno;

    close(ends[1]);
    if (started) {
        child->pid = pid;
        child->channel = ends[0];
    } else {
        close(ends[0]);
    }
    errno = cause;
    return started;
}

bool supervisor_has_ended(struct supervised *child)
{
    if (child->pid > 0 && waitpid(child->pid, &child->wait_status, WNOHANG) == child->pid)
        child->pid = 0;
    return child->pid == 0;
}

void supervisor_kill(struct supervised *child)
{
    if (child->pid > 0)
        kill(child->leads_group ? -child->pid : child->pid, SIGKILL);
    child->give_up_s = clock_monotonic() + (child->pid > 0 ? REAP_S : 0);
}

bool supervisor_describe_end(const struct supervised *child, char *text, size_t size)
{
    int status = child->wait_status;

    if (WIFSIGNALED(status))
        text_format(text, size, "signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        text_format(text, size, "status %d", WEXITSTATUS(status));
    return WIFSIGNALED(status);
}
