/*
 * What the daemon and probed-worker say to each other. Private: both are from one release.
 *
 * The channel is a socket on descriptor 3, which a driver's chatter on standard output cannot
 * reach. The daemon sends the current profile. The worker sends [word, argument] messages.
 */
#pragma once

enum { WORKER_CHANNEL_FD = 3 };

/* Its command line. The last three are empty for "any" or "no". */
enum {
    WORKER_PROGRAM,
    WORKER_GROUP,
    WORKER_SCOPE,
    WORKER_ATTEMPT,
    WORKER_PARENT,
    WORKER_SYSFS,
    WORKER_DEADLINE,
    WORKER_GPU_API,
    WORKER_GPU_SOFTWARE,
    WORKER_ASKED,
    WORKER_ARGUMENT_COUNT,
};

#define WORKER_PROGRESS "progress" /* text: what is being measured */
#define WORKER_EARLY "early"       /* a profile map: everything so far, raw */
#define WORKER_DONE "done"         /* the same, complete */
#define WORKER_FAILED "failed"     /* text: why it gives up */

/* probed-worker sweep FAMILY FILTER SECONDS THREADS: has no channel, and writes CSV. */
#define WORKER_SWEEP "sweep"
