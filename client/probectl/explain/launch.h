/* Runs the user's command as a shell would, but holds it back until it can be sampled. */
#pragma once

#include <sys/types.h>

#include "lib/base/error.h"

struct launch {
    pid_t pid;
    int gate, failure; /* pipes to and from the child */
    int exit_status;   /* as a shell gives it */
};

bool launch_prepare(struct launch *launch, char *const *words, size_t count, bool output_to_stderr,
                    probed_error *error);

/* From now on, the signals that would end this process are left to the command. */
bool launch_release(struct launch *launch, const char *name, probed_error *error);

/* In place of that. */
void launch_cancel(struct launch *launch);

/* Waits at most that long. True once the command has ended. */
bool launch_wait(struct launch *launch, int timeout_ms);
