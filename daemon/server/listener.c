#include "daemon/server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/paths.h"

static bool advise(probed_error *error, const char *option)
{
    probed_error cause = *error;

    return FAIL(error, cause.code, "%s; fix that or pass another --%s", cause.message, option);
}

/* The kernel drops the lock however the daemon ends. Mode 0600 keeps other users from taking it. */
static bool lock_directory(const char *directory, const char *name, const char *option, int *fd,
                           probed_error *error)
{
    char path[PATH_SIZE];

    text_format(path, sizeof path, "%s/%s", directory, name);
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (*fd < 0)
        return FAIL_ERRNO(error, "cannot open %s", path) || advise(error, option);
    return flock(*fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(error, PROBED_ERROR_DENIED,
                "another probed is already using %s; stop it, or pass another --%s", directory,
                option);
}

static bool claim_state_dir(struct listener *listener, const char *directory, probed_error *error)
{
    char database[PATH_SIZE];

    if (file_make_directory(directory, error))
        return lock_directory(directory, "probed.db.lock", "state-dir", &listener->state_lock,
                              error);
    /* A disk that has turned read-only still has figures worth serving. */
    text_format(database, sizeof database, "%s/probed.db", directory);
    return access(database, R_OK) == 0 || advise(error, "state-dir");
}

static bool is_answered(const struct sockaddr_un *address)
{
    int fd = os_socket();
    bool answered =
        fd >= 0 &&
        (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 || errno == EAGAIN);

    if (fd >= 0)
        close(fd);
    return answered;
}

static bool clear_stale_socket(const struct sockaddr_un *address, probed_error *error)
{
    const char *path = address->sun_path;
    struct stat status;

    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return FAIL(error, PROBED_ERROR_DENIED,
                    "%s is not a socket; move it away or pass another --run-dir", path);
    if (is_answered(address))
        return FAIL(error, PROBED_ERROR_DENIED,
                    "something already listens on %s; stop it, or pass another --run-dir", path);
    return unlink(path) == 0 || FAIL_ERRNO(error, "cannot remove the stale socket %s", path);
}

/* By hand, since libuv cuts long paths short and misreports a missing directory. */
static bool bind_socket(struct listener *listener, probed_error *error)
{
    const struct sockaddr_un *address = &listener->address;

    if (!clear_stale_socket(address, error))
        return false;
    listener->fd = os_socket();
    listener->bound_here = listener->fd >= 0 && bind(listener->fd, (const struct sockaddr *)address,
                                                     sizeof *address) == 0;
    /* Everyone may ask. Who may measure is decided by the peer's credentials. */
    return (listener->bound_here && chmod(address->sun_path, 0666) == 0 &&
            listen(listener->fd, SOMAXCONN) == 0) ||
           FAIL_ERRNO(error, "cannot listen on %s", address->sun_path);
}

bool listener_claim(struct listener *listener, const struct options *options, int inherited_fd,
                    probed_error *error)
{
    *listener = (struct listener){.fd = inherited_fd, .run_lock = -1, .state_lock = -1};
    return paths_socket(options->run_dir, &listener->address, error) &&
           (file_make_directory(options->run_dir, error) || advise(error, "run-dir")) &&
           lock_directory(options->run_dir, "probed.lock", "run-dir", &listener->run_lock, error) &&
           claim_state_dir(listener, options->state_dir, error) &&
           (inherited_fd >= 0 || bind_socket(listener, error));
}

void listener_release(struct listener *listener)
{
    if (listener->bound_here)
        unlink(listener->address.sun_path);
    if (listener->run_lock >= 0)
        close(listener->run_lock);
    if (listener->state_lock >= 0)
        close(listener->state_lock);
}
