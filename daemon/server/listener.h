/* Claims the daemon's directories and its listening socket. */
#pragma once

#include <sys/un.h>

#include "daemon/options.h"

struct listener {
    int fd;
    int run_lock, state_lock;
    struct sockaddr_un address;
    bool bound_here; /* so ours to remove; a service manager's socket is not */
};

/* `inherited_fd` is from socket activation, or -1. Whatever the result, call listener_release()
 * later. The socket itself is the caller's to close.
 */
bool listener_claim(struct listener *listener, const struct options *options, int inherited_fd,
                    probed_error *error);
void listener_release(struct listener *listener);
