/*
 * Watches over a child that may crash or hang: a worker for the daemon, or a GPU process for a
 * worker. They talk over a socket. Nothing here blocks, so an event loop can use it too.
 */
#pragma once

#include <sys/types.h>

#include "lib/base/base.h"

/* In the child. */
enum { SUPERVISED_CHANNEL_FD = 3, SUPERVISED_EXTRA_FD };

struct supervised {
    pid_t pid;   /* 0 if it never started, or has been reaped */
    int channel; /* the caller's to close; -1 if there is none */
    bool leads_group;
    int wait_status;
    double give_up_s; /* once it is killed: when to leave it behind */
};

/*
 * Its output goes to our standard error. `extra_fd` may be -1. One that leads a group is killed
 * with all that it has started. Fails with errno set.
 */
bool supervisor_start(struct supervised *child, const char *const *words, int extra_fd,
                      bool leads_group);

/* Reaps it if it has ended. */
bool supervisor_has_ended(struct supervised *child);

/* One that is stuck in a driver never ends. So wait for that only until `give_up_s`. */
void supervisor_kill(struct supervised *child);

/* After it has ended: "signal 11 (Segmentation fault)" and true, or "status 3" and false. */
bool supervisor_describe_end(const struct supervised *child, char *text, size_t size);
