/*
 * A thread that does blocking work in order, away from the loop. Each user has its own, unlike with
 * libuv's pool, so that a stuck disk holds up nothing else.
 */
#pragma once

#include <uv.h>

#include "lib/base/error.h"

struct job {
    void (*work)(struct job *job); /* on the lane's thread */
    void (*done)(struct job *job); /* then on the loop; it owns the job */
    struct job *next;
};

struct lane {
    uv_async_t wake;
    uv_thread_t thread;
    uv_mutex_t mutex;
    uv_cond_t changed;
    struct job *waiting, *finished; /* under the mutex, as is `quit` */
    bool quit;
    size_t unfinished;
    bool started, closing;
};

bool lane_start(struct lane *lane, uv_loop_t *loop, probed_error *error);
void lane_submit(struct lane *lane, struct job *job);

/* Ends the thread once its jobs are done. Harmless on a lane that never started. */
void lane_close(struct lane *lane);
