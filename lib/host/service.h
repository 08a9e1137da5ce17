/* The service manager, systemd or launchd, if there is one. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/base.h"

struct service {
    int socket_fd;     /* listening, from socket activation; or -1 */
    double watchdog_s; /* how long the manager waits for a sign of life; or 0 */
    struct sockaddr_un manager;
    socklen_t manager_size; /* 0 if nobody wants to be told anything */
};

/* Takes what the manager handed over, and hides it from children. Call it before any thread. */
void os_service_adopt(struct service *service);

/* Sends a state in systemd's words, such as "READY=1". Never blocks. */
void os_service_notify(const struct service *service, const char *state);
