#include "lib/host/child.h"

#include <errno.h>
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

/* A child would inherit the signals that our caller blocks or ignores. */
static int spawn_with(const char *const *words, const posix_spawn_file_actions_t *actions,
                      pid_t *pid)
{
    posix_spawnattr_t attributes;
    sigset_t signals;
    int code = posix_spawnattr_init(&attributes);

    if (code != 0)
        return code;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    code = posix_spawnp(pid, words[0], actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static bool spawn(const char *const *words, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);

    if (code == 0) {
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && code == 0; fd++)
            code =
                posix_spawn_file_actions_adddup2(&actions, fd == STDIN_FILENO ? input : output, fd);
        if (code == 0)
            code = spawn_with(words, &actions, pid);
        posix_spawn_file_actions_destroy(&actions);
    }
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
    bool started = os_pipe(in) && os_pipe(out) && file_write_all(in[1], input, strlen(input)) &&
                   spawn(words, in[0], out[1], &pid);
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
