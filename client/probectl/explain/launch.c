#include "client/probectl/explain/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/host/os.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

static const int PASSED_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

static volatile sig_atomic_t command_pid;

static void run_child(char *const *words, size_t count, int gate, int failure,
                      bool output_to_stderr)
{
    char **terminated = calloc(count + 1, sizeof(char *));
    char go;

    if (!terminated || read(gate, &go, 1) != 1)
        return;
    memcpy(terminated, words, count * sizeof(char *));
    if (!output_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvp(*terminated, terminated);

    int code = errno;
    (void)!write(failure, &code, sizeof code);
    free(terminated);
}

bool launch_prepare(struct launch *launch, char *const *words, size_t count, bool output_to_stderr,
                    probed_error *error)
{
    int gate[2];
    int failure[2];

    if (!os_pipe(gate) || !os_pipe(failure) || (launch->pid = fork()) < 0)
        return FAIL_ERRNO(error, "cannot start a process");
    if (launch->pid == 0) {
        close(gate[1]);
        run_child(words, count, gate[0], failure[1], output_to_stderr);
        _exit(EXIT_CANNOT_RUN);
    }
    close(gate[0]);
    close(failure[1]);
    launch->gate = gate[1];
    launch->failure = failure[0];
    return true;
}

/* A terminal's signal has reached the command already. SIGCHLD only ends the wait. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved = errno;

    (void)context;
    if (number != SIGCHLD && info->si_code == SI_USER && command_pid > 0 &&
        info->si_pid != command_pid)
        kill(command_pid, number);
    errno = saved;
}

bool launch_release(struct launch *launch, const char *name, probed_error *error)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    int code = 0;

    command_pid = launch->pid;
    sigaction(SIGCHLD, &action, NULL);
    for (size_t i = 0; i < COUNT(PASSED_SIGNALS); i++)
        sigaction(PASSED_SIGNALS[i], &action, NULL);

    bool failed = write(launch->gate, "", 1) != 1 || read(launch->failure, &code, sizeof code) > 0;
    if (failed) {
        launch_cancel(launch);
        launch->exit_status = code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        errno = code;
        return FAIL_ERRNO(error, "cannot run %s", name);
    }
    close(launch->gate);
    close(launch->failure);
    return true;
}

void launch_cancel(struct launch *launch)
{
    command_pid = 0;
    close(launch->gate);
    close(launch->failure);
    waitpid(launch->pid, NULL, 0);
}

bool launch_wait(struct launch *launch, int timeout_ms)
{
    int status;

    if (waitpid(launch->pid, &status, WNOHANG) != launch->pid) {
        poll(NULL, 0, timeout_ms);
        return false;
    }
    command_pid = 0;
    launch->exit_status =
        WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}
