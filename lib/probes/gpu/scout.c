/* The parent's side of scout.h. */
#include "lib/probes/gpu/scout.h"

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

/* For a killed scout to go, and to free the GPU. One that is stuck in a driver is left behind. */
static const double REAP_S = 0.5;

static int spawn(pid_t *pid, const char *program, int channel)
{
    char *arguments[] = {(char *)program, SCOUT_ARGUMENT, NULL};
    posix_spawn_file_actions_t actions;
    int status = posix_spawn_file_actions_init(&actions);

    if (status != 0)
        return status;
    status = posix_spawn_file_actions_adddup2(&actions, channel, SCOUT_CHANNEL_FD);
    if (status == 0)
        status = posix_spawn(pid, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

void scout_start(struct scout *scout, const char *program, struct order order)
{
    int ends[2];

    *scout = (struct scout){.channel = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
        scout->start_errno = errno;
        return;
    }
    scout->channel = ends[0];
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    /* Sent while we hold both ends, so that a scout's early death cannot raise SIGPIPE. */
    order.parent = getpid();
    scout->start_errno = file_write_all(ends[0], &order, sizeof order)
                             ? spawn(&scout->pid, program, ends[1])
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

static enum hearing receive(int channel, struct news *news, double deadline_s)
{
    for (size_t size = 0; size < sizeof *news;) {
        double left_ms = ceil(1e3 * fmax(0, deadline_s - clock_monotonic()));
        int ready = poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, (int)left_ms);
        ssize_t got = ready > 0 ? read(channel, (char *)news + size, sizeof *news - size) : -1;

        if (ready == 0)
            return SILENT;
        if (got == 0 || (got < 0 && errno != EINTR))
            return HUNG_UP;
        size += got > 0 ? (size_t)got : 0;
    }
    return HEARD;
}

static void describe_end(struct news *news, enum hearing hearing, int status)
{
    *news = (struct news){.kind = NEWS_END, .code = GAP_FAILED};
    if (hearing == SILENT || status == -1)
        text_copy(news->text, sizeof news->text, "the driver hung, and was stopped");
    else if (WIFSIGNALED(status))
        text_format(news->text, sizeof news->text, "the driver crashed with signal %d (%s)",
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        text_format(news->text, sizeof news->text, "the driver crashed: it exited with status %d",
                    WEXITSTATUS(status));
}

struct news scout_listen(struct scout *scout, double deadline_s)
{
    struct news news = {.kind = NEWS_END, .code = GAP_FAILED};

    if (scout->start_errno) {
        text_format(news.text, sizeof news.text, "cannot start a process for the driver: %s",
                    strerror(scout->start_errno));
    } else {
        enum hearing hearing = receive(scout->channel, &news, deadline_s);

        if (hearing == HEARD && news.kind != NEWS_DONE && news.kind != NEWS_END)
            return news;
        int status = hearing == HUNG_UP ? reap(scout->pid, clock_monotonic() + REAP_S) : -1;
        if (status == -1) {
            kill(scout->pid, SIGKILL);
            reap(scout->pid, clock_monotonic() + REAP_S);
        }
        if (hearing != HEARD)
            describe_end(&news, hearing, status);
    }
    if (scout->channel >= 0)
        close(scout->channel);
    return news;
}
