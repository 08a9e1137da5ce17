#include "client/probectl/program/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/paths.h"

/* A macro can make any amount of work. */
#define FILE_BYTES_MAX (256 * MIB)
#define MEMORY_BYTES_MAX (2048 * MIB)

/* A pipe there closes when the tool ends. One descriptor below it is free. */
enum { SPARE_FD = 3, LIFELINE_FD = 9, EXIT_NOT_FOUND = 127 };

static FILE *open_temporary(probed_error *error)
{
    const char *directory = paths_environment("TMPDIR");
    char path[PATH_SIZE];

    directory = directory ? directory : "/tmp";
    text_format(path, sizeof path, "%s/probectl.XXXXXX", directory);

    int fd = mkostemp(path, O_CLOEXEC);
    FILE *file = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+") : NULL;
    if (!file)
        error_set_errno(error, "cannot create a file in %s", directory);
    if (!file && fd >= 0)
        close(fd);
    return file;
}

FILE *tool_copy(FILE *in, const char *head, size_t limit, probed_error *error)
{
    FILE *copy = open_temporary(error);
    char chunk[64 * KIB];
    size_t total = 0;

    if (!copy)
        return NULL;
    fputs(head, copy);
    for (size_t got;
         total <= limit && !ferror(copy) && (got = fread(chunk, 1, sizeof chunk, in)) > 0;)
        total += fwrite(chunk, 1, got, copy);
    if (fflush(copy) == 0 && !ferror(copy) && !ferror(in))
        return copy;
    error_set_errno(error, "cannot copy the input");
    fclose(copy);
    return NULL;
}

bool tool_open(struct tool *tool, probed_error *error)
{
    *tool = (struct tool){0};
    if ((tool->input = open_temporary(error)) && (tool->output = open_temporary(error)) &&
        (tool->messages = open_temporary(error)))
        return true;
    tool_close(tool);
    return false;
}

void tool_close(struct tool *tool)
{
    FILE *files[] = {tool->input, tool->output, tool->messages};

    for (size_t i = 0; i < COUNT(files); i++)
        if (files[i])
            fclose(files[i]);
}

static void limit(int resource, rlim_t most)
{
    setrlimit(resource, &(struct rlimit){most, most});
}

static void become(const struct tool *tool, const char *const *words, int lifeline, pid_t parent)
{
    setpgid(0, 0);
    os_die_with_parent(parent);
    lseek(fileno(tool->input), 0, SEEK_SET);
    dup2(fileno(tool->input), STDIN_FILENO);
    dup2(fileno(tool->output), STDOUT_FILENO);
    dup2(fileno(tool->messages), STDERR_FILENO);
    fcntl(lifeline, F_DUPFD, LIFELINE_FD);
    close(SPARE_FD);
    setenv("LC_ALL", "C", 1);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_FSIZE, FILE_BYTES_MAX);
    limit(RLIMIT_AS, MEMORY_BYTES_MAX);
    if (tool->opens_one_file)
        limit(RLIMIT_NOFILE, SPARE_FD + 1);
    execvp(words[0], (char *const *)words);
    _exit(EXIT_NOT_FOUND);
}

static bool ends_in_time(int lifeline)
{
    double deadline_s = clock_monotonic() + TOOL_SECONDS;
    int ready;

    do
        ready = poll(&(struct pollfd){lifeline, POLLIN, 0}, 1,
                     (int)fmax(0, (deadline_s - clock_monotonic()) * 1e3));
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

bool tool_run(struct tool *tool, const char *const *words, probed_error *error)
{
    pid_t parent = getpid();
    int status = 0;
    int ends[2];

    if (fflush(tool->input) != 0 || ferror(tool->input) || pipe(ends) != 0)
        return FAIL_ERRNO(error, "cannot write the input of %s", words[0]);
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, there would be no status */

    pid_t child = fork();
    if (child == 0)
        become(tool, words, ends[1], parent);
    close(ends[1]);

    bool ended = child > 0 && ends_in_time(ends[0]);
    if (child > 0 && !ended)
        kill(-child, SIGKILL);
    close(ends[0]);
    if (child < 0 || waitpid(child, &status, 0) != child)
        return FAIL_ERRNO(error, "cannot run %s", words[0]);
    rewind(tool->output);
    rewind(tool->messages);
    if (!ended)
        return FAIL(error, PROBED_ERROR_LIMIT, "%s took over %d s", words[0], TOOL_SECONDS);
    if (!WIFEXITED(status))
        return FAIL(error, PROBED_ERROR_LIMIT, "%s ran out of room, or crashed", words[0]);
    if (WEXITSTATUS(status) == EXIT_NOT_FOUND)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "cannot run %s", words[0]);
    return status == 0 || FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s failed", words[0]);
}
