/*
 * What the daemon and probed-worker say to each other. Private: both are from one release.
 *
 *     probed-worker GROUP SCOPE ATTEMPT PARENT_PID
 *
 * The channel is a socket on descriptor 3, which a driver's chatter on standard output cannot
 * reach. The daemon sends the current profile. The worker sends [word, argument] messages.
 */
#pragma once

enum { WORKER_CHANNEL_FD = 3 };

#define WORKER_PROGRESS "progress" /* text: what is being measured */
#define WORKER_EARLY "early"       /* a profile map: everything so far, raw */
#define WORKER_DONE "done"         /* the same, complete */
#define WORKER_FAILED "failed"     /* text: why it gives up */

/* probed-worker sweep FAMILY FILTER SECONDS THREADS: has no channel, and writes CSV. */
#define WORKER_SWEEP "sweep"
