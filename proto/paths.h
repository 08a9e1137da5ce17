/* Where the socket, the published profile and the database are. */
#pragma once

#include <sys/un.h>

#include "lib/base/file.h"

/* A saved profile's instruction table is beside it, with this after its name. */
#define SAVED_TABLE_SUFFIX ".instructions"

/* Of a variable that is unset or empty, or in a set-uid program: NULL. */
const char *paths_environment(const char *name);

/* Root gets the system's directories, and another user XDG's. */
bool paths_default_run_dir(char out[PATH_SIZE], probed_error *error);
bool paths_default_state_dir(char out[PATH_SIZE], probed_error *error);

/* For profiles that were measured without a daemon. False if the user has no home. */
bool paths_cache_dir(char out[PATH_SIZE]);

/*
 * The run directories for a client to try, in order. `chosen`, or else $PROBED_RUN_DIR, is the only
 * one. Without them come the system's and the user's, each if nobody but root, the caller and (for
 * the system's) its owner could have written to it, to its files or to a directory on the way.
 */
struct run_dirs {
    const char *chosen; /* may be NULL; the rest starts zeroed */
    unsigned tried;
    probed_error refusal; /* why one was passed over */
    char path[PATH_SIZE];
};

/* Puts the next in `path`. False after the last. */
bool paths_next_run_dir(struct run_dirs *dirs);

/* Says that none of them had a daemon, and what to do. Always false, for `return`. */
bool paths_fail_no_daemon(const struct run_dirs *dirs, probed_error *error);

bool paths_socket(const char *run_dir, struct sockaddr_un *address, probed_error *error);
bool paths_profile(const char *run_dir, char out[PATH_SIZE], probed_error *error);

/*
 * The first kind of core (also NULL or "") has the plain name, and another has "." and its own
 * after that. They fail with BAD_PARAMS for a name that no kind could have.
 */
bool paths_saved_instructions(const char *profile_path, const char *kind, char out[PATH_SIZE],
                              probed_error *error);
bool paths_instructions(const char *run_dir, const char *kind, char out[PATH_SIZE],
                        probed_error *error);
