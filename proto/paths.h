/* Where the socket, the published profile and the database are. */
#pragma once

#include <sys/un.h>

#include "lib/base/file.h"

/* Of a variable that is unset or empty, or in a set-uid program: NULL. */
const char *paths_environment(const char *name);

/* Root gets the system's directories, and another user XDG's. */
bool paths_default_run_dir(char out[PATH_SIZE], probed_error *error);
bool paths_default_state_dir(char out[PATH_SIZE], probed_error *error);

/*
 * The run directories for a client to try, in order; false after the last. `chosen`, or else
 * $PROBED_RUN_DIR, is the only one. Without them come the system's and the user's, if safe.
 */
bool paths_next_run_dir(const char *chosen, unsigned *cursor, char out[PATH_SIZE]);

/*
 * Whether only root and the caller could have written to the directory or its parents. With
 * `any_owner` the directory itself may belong to anyone, as root gives one to the service.
 */
bool paths_is_safe(const char *directory, bool any_owner);

bool paths_socket(const char *run_dir, struct sockaddr_un *address, probed_error *error);
bool paths_profile(const char *run_dir, char out[PATH_SIZE], probed_error *error);
