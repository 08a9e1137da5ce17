/* Starting another program. */
#pragma once

#include <sys/types.h>

#include "lib/base/base.h"

enum { CHILD_FDS_MAX = 5, CHILD_NO_FD = -1 };

struct child_spec {
    const char *const *words; /* ending with NULL; the first is looked up in PATH */
    int fds[CHILD_FDS_MAX];   /* ours that become its 0, 1 and so on; CHILD_NO_FD for /dev/null */
    size_t fd_count;
    bool detached; /* in a session of its own */
};

/*
 * False, with errno set, if it could not be started. It inherits no blocked signal. It inherits
 * ignored ones, SIGCHLD aside, unless it is detached.
 */
bool child_spawn(const struct child_spec *spec, pid_t *pid);

enum { CHILD_OUTPUT_SIZE = 8192 };

struct child_result {
    bool succeeded;
    char output[CHILD_OUTPUT_SIZE]; /* the start of both streams */
};

/* Runs it to its end, and keeps what it says. The input must fit in a pipe. Fails as above. */
bool child_run(const char *const *words, const char *input, struct child_result *result);

/* Trims the output in place. */
const char *child_last_line(struct child_result *result);
