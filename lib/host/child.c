#include "lib/host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int spawn_with(const struct child_spec *spec, const posix_spawn_file_actions_t *actions,
                      pid_t *pid)
{
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    posix_spawnattr_t attributes;
    sigset_t signals;
    int code = posix_spawnattr_init(&attributes);

    if (code != 0)
        return code;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    if (spec->detached)
        sigfillset(&signals);
    else /* in our process group, it must survive the hangup that we ignore */
        sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             (short)(flags | (spec->detached ? POSIX_SPAWN_SETSID : 0)));
    code = posix_spawnp(pid, spec->words[0], actions, &attributes, (char *const *)spec->words,
                        environ);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* By way of a higher number, since one of ours may be where another is to go. */
static int pass_fd(posix_spawn_file_actions_t *actions, int fd, int number, int *copy)
{
    if (fd == CHILD_NO_FD)
        return posix_spawn_file_actions_addopen(actions, number, "/dev/null", O_RDWR, 0);
    *copy = fcntl(fd, F_DUPFD_CLOEXEC, CHILD_FDS_MAX);
    return *copy < 0 ? errno : posix_spawn_file_actions_adddup2(actions, *copy, number);
}

bool child_spawn(const struct child_spec *spec, pid_t *pid)
{
    int copies[CHILD_FDS_MAX] = {-1, -1, -1, -1, -1};
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);

    if (code == 0) {
        for (size_t i = 0; i < spec->fd_count && code == 0; i++)
            code = pass_fd(&actions, spec->fds[i], (int)i, &copies[i]);
        if (code == 0)
            code = spawn_with(spec, &actions, pid);
        posix_spawn_file_actions_destroy(&actions);
    }
    for (size_t i = 0; i < COUNT(copies); i++)
        close_end(&copies[i]);
    errno = code;
    return code == 0;
}

/* To the end, so that the child is not stopped by a closed pipe. */
static void read_output(int fd, char *text, size_t size)
{
    char surplus[512];
    size_t done = 0;
    ssize_t got;

    do {
        bool has_room = done + 1 < size;

        got =
            read(fd, has_room ? text + done : surplus, has_room ? size - 1 - done : sizeof surplus);
        done += has_room && got > 0 ? (size_t)got : 0;
    } while (got > 0 || (got < 0 && errno == EINTR));
    text[done] = '\0';
}

static bool exits_well(pid_t pid)
{
    int status;

    while (waitpid(pid, &status, 0) != pid)
        if (errno != EINTR)
            return false;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool child_run(const char *const *words, const char *input, struct child_result *result)
{
    int in[2] = {-1, -1};
    int out[2] = {-1, -1};
    pid_t pid = 0;
    bool started =
        os_pipe(in) && os_pipe(out) && file_write_all(in[1], input, strlen(input)) &&
        child_spawn(&(struct child_spec){words, {in[0], out[1], out[1]}, 3, false}, &pid);
    int cause = errno;

    close_end(&in[0]);
    close_end(&in[1]);
    close_end(&out[1]);
    if (started)
        read_output(out[0], result->output, sizeof result->output);
    close_end(&out[0]);
    result->succeeded = started && exits_well(pid);
    errno = cause;
    return started;
}

const char *child_last_line(struct child_result *result)
{
    const char *trimmed = text_trim(result->output);
    const char *line_end = strrchr(trimmed, '\n');

    return line_end ? line_end + 1 : trimmed;
}
