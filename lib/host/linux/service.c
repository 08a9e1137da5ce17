/* systemd's protocols are a few lines each, which is less than linking libsystemd would cost. */
#include "lib/host/service.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"

enum { FIRST_PASSED_FD = 3 };

/* 0 if it is not set. */
static double take_number(const char *name)
{
    const char *text = getenv(name);
    double number = 0;
    bool valid = text && text_to_number(text, &number);

    unsetenv(name);
    return valid ? number : 0;
}

static void take_manager(struct service *service)
{
    const char *path = getenv("NOTIFY_SOCKET");
    char *address = service->manager.sun_path;

    if (path && (*path == '/' || *path == '@') &&
        text_copy(address, sizeof service->manager.sun_path, path)) {
        service->manager.sun_family = AF_UNIX;
        service->manager_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
        if (*path == '@')
            *address = '\0'; /* the abstract namespace */
    }
    unsetenv("NOTIFY_SOCKET");
}

void os_service_adopt(struct service *service)
{
    /* With another process id, these were meant for a parent. */
    double listener = take_number("LISTEN_PID");
    double sockets = take_number("LISTEN_FDS");
    double watched = take_number("WATCHDOG_PID");
    double watchdog_us = take_number("WATCHDOG_USEC");

    *service = (struct service){.socket_fd = -1};
    unsetenv("LISTEN_FDNAMES");
    if (listener == getpid() && sockets >= 1 && fcntl(FIRST_PASSED_FD, F_SETFD, FD_CLOEXEC) == 0)
        service->socket_fd = FIRST_PASSED_FD;
    if (watchdog_us > 0 && (watched == 0 || watched == getpid()))
        service->watchdog_s = watchdog_us / 1e6;
    take_manager(service);
}

void os_service_notify(const struct service *service, const char *state)
{
    int fd =
        service->manager_size ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;

    if (fd < 0)
        return;
    sendto(fd, state, strlen(state), MSG_NOSIGNAL, (const struct sockaddr *)&service->manager,
           service->manager_size);
    close(fd);
}
