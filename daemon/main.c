#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/daemon.h"
#include "daemon/log.h"
#include "daemon/once.h"
#include "lib/base/arguments.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/learn/observation.h"
#include "lib/timing/recording.h"
#include "proto/worker.h"

/* Otherwise the database could become descriptor 2, and be logged into. */
static void occupy_standard_descriptors(void)
{
    int fd;

    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* Returns only if it fails. */
static bool become_sweep(const struct options *options, probed_error *error)
{
    execl(options->worker, options->worker, WORKER_SWEEP, options->sweep.family,
          options->sweep.filter, options->sweep.seconds, options->sweep.threads, (char *)NULL);
    return FAIL_ERRNO(error, "cannot start %s", options->worker);
}

static int start_file(const char *path, const char *header, probed_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);

    if (fd >= 0 && file_write_all(fd, header, strlen(header)))
        return fd;
    error_set_errno(error, "cannot write %s", path);
    return -1;
}

/* Each worker appends to these in turn. A pipe or a device has no file beside it. */
static bool open_recording(struct options *options, probed_error *error)
{
    char path[PATH_SIZE + sizeof OBSERVATIONS_SUFFIX];
    struct stat status;

    if ((options->record_fd = start_file(options->record, RECORDING_HEADER, error)) < 0)
        return false;
    if (lstat(options->record, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    text_format(path, sizeof path, "%s" OBSERVATIONS_SUFFIX, options->record);

    int fd = start_file(path, OBSERVATIONS_HEADER, error);
    return fd >= 0 && close(fd) == 0;
}

static bool run(struct options *options, probed_error *error)
{
    uv_loop_t loop;
    sigset_t none;

    if (options->all_cpus)
        os_use_all_cpus();
    if (options->action == ACTION_SWEEP)
        return become_sweep(options, error);
    occupy_standard_descriptors();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL); /* with SIGCHLD blocked, no worker would ever end */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then a write error, like a full disk */
    umask(022);               /* the database is for everyone to read */
    if (options->record && !open_recording(options, error))
        return false;

    int status = uv_loop_init(&loop);
    if (status != 0)
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot start the event loop: %s",
                    uv_strerror(status));
    bool ok = (options->action == ACTION_ONCE ? once_run : daemon_run)(&loop, options, error);
    if (uv_loop_close(&loop) != 0)
        log_warning("something was left open at exit");
    return ok;
}

int main(int argc, char **argv)
{
    static struct options options;
    probed_error error;

    if (!options_parse(argc, argv, &options, &error)) {
        log_error("%s", error.message);
        return EXIT_USAGE;
    }
    if (options.action == ACTION_HELP) {
        options_print_help();
    } else if (options.action == ACTION_VERSION) {
        puts("probed " PROBED_VERSION);
    } else if (!run(&options, &error)) {
        log_error("%s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
