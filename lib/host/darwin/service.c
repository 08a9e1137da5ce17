#include "lib/host/service.h"

#include <fcntl.h>
#include <launch.h>
#include <stdlib.h>
#include <unistd.h>

/* The entry under Sockets in the job's property list. */
static const char SOCKET_NAME[] = "Listener";

void os_service_adopt(struct service *service)
{
    int *fds;
    size_t count;

    *service = (struct service){.socket_fd = -1};
    /* It fails if launchd did not start us. */
    if (launch_activate_socket(SOCKET_NAME, &fds, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (service->socket_fd < 0 && fcntl(fds[i], F_SETFD, FD_CLOEXEC) == 0)
            service->socket_fd = fds[i];
        else
            close(fds[i]);
    }
    free(fds);
}

/* launchd has no readiness protocol and no watchdog. */
void os_service_notify(const struct service *service, const char *state)
{
    (void)service;
    (void)state;
}
