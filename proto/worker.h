/*
 * What the daemon and probed-worker say to each other. Private: both are from one release.
 *
 * The channel is a socket on descriptor 3, which a driver's chatter on standard output cannot
 * reach. The daemon sends the current profile, then the readings that the group's last worker
 * saved, and for the instructions group the image of one kind's table. It shuts its side down to
 * say "stop waiting". The worker sends [word, argument] messages. The file of --record is on
 * descriptor 4.
 */
#pragma once

#include "lib/host/supervisor.h"

/* Its command line. The last four are empty for "any" or "no". */
enum {
    WORKER_PROGRAM,
    WORKER_GROUP,
    WORKER_SCOPE,
    WORKER_ATTEMPT,
    WORKER_PARENT,
    WORKER_SYSFS,
    WORKER_PROCFS,
    WORKER_DEADLINE,
    WORKER_WAIT,
    WORKER_GPU_API,
    WORKER_GPU_SOFTWARE,
    WORKER_ASKED,
    WORKER_RECORD,
    WORKER_ARGUMENT_COUNT,
};

#define WORKER_KINDS "kinds"       /* a list of texts: the design of each kind of core */
#define WORKER_PROGRESS "progress" /* text: what is being measured */
#define WORKER_EARLY "early"       /* a profile map: everything so far, raw */
#define WORKER_FORMS "forms"       /* bytes: the whole instruction table so far */
#define WORKER_SAVED "saved"       /* text: readings for the next worker to resume */
#define WORKER_SLEPT "slept"       /* a number: the seconds for which it slept */
#define WORKER_DONE "done"         /* the same, complete */
#define WORKER_FAILED "failed"     /* text: why it gives up */

/* probed-worker sweep FAMILY FILTER SECONDS THREADS: has no channel, and writes CSV. */
#define WORKER_SWEEP "sweep"
