/* Claims the daemon's directories and its listening socket. */
#pragma once

#include <sys/un.h>

#include "daemon/options.h"

struct listener {
    int fd;
    int run_lock, state_lock;
    struct sockaddr_un address;
    bool bound_here; /* so ours to remove; a service manager's socket is not */
    bool has_path;   /* the socket is at `address`, which an inherited one need not be */
    struct stat socket_file;
};

/* `inherited_fd` is from socket activation, or -1. Whatever the result, call listener_release()
 * later. The socket itself is the caller's to close.
 */
bool listener_claim(struct listener *listener, const struct options *options, int inherited_fd,
                    probed_error *error);
void listener_release(struct listener *listener);

/*
 * These make again what has been deleted. They fail with PROBED_ERROR_DENIED if another program has
 * taken its place. `new_fd` is a socket to use from now on, or -1.
 */
bool listener_restore_socket(struct listener *listener, const char *run_dir, int *new_fd,
                             probed_error *error);
bool listener_restore_state_dir(struct listener *listener, const char *state_dir, bool *remade,
                                probed_error *error);
