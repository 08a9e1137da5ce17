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

static const char RUN_LOCK[] = "probed.lock", STATE_LOCK[] = "probed.db.lock";

static bool is_at(const char *path, const struct stat *file)
{
    struct stat found;

    return lstat(path, &found) == 0 && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
}

static bool holds_lock(const char *directory, const char *name, int fd)
{
    char path[PATH_SIZE];
    struct stat held;

    text_format(path, sizeof path, "%s/%s", directory, name);
    return fd >= 0 && fstat(fd, &held) == 0 && is_at(path, &held);
}

/* The kernel drops the lock however the daemon ends. Mode 0600 keeps other users from taking it. */
static bool lock_directory(const char *directory, const char *name, const char *option, int *fd,
                           probed_error *error)
{
    char path[PATH_SIZE];

    if (*fd >= 0)
        close(*fd);
    text_format(path, sizeof path, "%s/%s", directory, name);
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (*fd < 0)
        return FAIL_ERRNO(error, "cannot open %s", path) || advise(error, option);
    if (flock(*fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    close(*fd);
    *fd = -1;
    return FAIL(error, PROBED_ERROR_DENIED,
                "another probed is already using %s; stop it, or pass another --%s", directory,
                option);
}

static bool claim_run_dir(struct listener *listener, const char *directory, probed_error *error)
{
    return (file_make_directory(directory, error) || advise(error, "run-dir")) &&
           lock_directory(directory, RUN_LOCK, "run-dir", &listener->run_lock, error);
}

static bool claim_state_dir(struct listener *listener, const char *directory, probed_error *error)
{
    char database[PATH_SIZE];

    if (file_make_directory(directory, error))
        return lock_directory(directory, STATE_LOCK, "state-dir", &listener->state_lock, error);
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
static bool bind_socket(struct listener *listener, int *fd, probed_error *error)
{
    const struct sockaddr_un *address = &listener->address;

    if (!clear_stale_socket(address, error))
        return false;
    *fd = os_socket();
    /* Everyone may ask. Who may measure is decided by the peer's credentials. */
    if (*fd >= 0 && bind(*fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
        chmod(address->sun_path, 0666) == 0 && listen(*fd, SOMAXCONN) == 0 &&
        lstat(address->sun_path, &listener->socket_file) == 0) {
        listener->bound_here = listener->has_path = true;
        return true;
    }
    error_set_errno(error, "cannot listen on %s", address->sun_path);
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    return false;
}

static bool adopt_socket(struct listener *listener)
{
    struct sockaddr_un bound = {0};
    socklen_t size = sizeof bound;

    listener->has_path = getsockname(listener->fd, (struct sockaddr *)&bound, &size) == 0 &&
                         text_equal(bound.sun_path, listener->address.sun_path);
    lstat(listener->address.sun_path, &listener->socket_file);
    return true;
}

bool listener_claim(struct listener *listener, const struct options *options, int inherited_fd,
                    probed_error *error)
{
    *listener = (struct listener){.fd = inherited_fd, .run_lock = -1, .state_lock = -1};
    return paths_socket(options->run_dir, &listener->address, error) &&
           claim_run_dir(listener, options->run_dir, error) &&
           claim_state_dir(listener, options->state_dir, error) &&
           (inherited_fd >= 0 ? adopt_socket(listener)
                              : bind_socket(listener, &listener->fd, error));
}

bool listener_restore_socket(struct listener *listener, const char *run_dir, int *new_fd,
                             probed_error *error)
{
    *new_fd = -1;
    return (holds_lock(run_dir, RUN_LOCK, listener->run_lock) ||
            claim_run_dir(listener, run_dir, error)) &&
           (!listener->has_path || is_at(listener->address.sun_path, &listener->socket_file) ||
            bind_socket(listener, new_fd, error));
}

bool listener_restore_state_dir(struct listener *listener, const char *state_dir, bool *remade,
                                probed_error *error)
{
    *remade = false;
    if (holds_lock(state_dir, STATE_LOCK, listener->state_lock))
        return true;
    *remade = file_make_directory(state_dir, error) &&
              lock_directory(state_dir, STATE_LOCK, "state-dir", &listener->state_lock, error);
    return *remade;
}

void listener_release(struct listener *listener)
{
    /* It may be another daemon's by now. */
    if (listener->bound_here && is_at(listener->address.sun_path, &listener->socket_file))
        unlink(listener->address.sun_path);
    if (listener->run_lock >= 0)
        close(listener->run_lock);
    if (listener->state_lock >= 0)
        close(listener->state_lock);
}
