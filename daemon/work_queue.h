/*
 * A thread that does blocking work in order, away from the loop. Each user has its own, unlike with
 * libuv's pool, so that a stuck disk holds up nothing else.
 */
#pragma once

#include <uv.h>

#include "lib/base/error.h"

struct work_item {
    void (*work)(struct work_item *job); /* on the queue's thread */
    void (*done)(struct work_item *job); /* then on the loop; it owns the job */
    struct work_item *next;
};

struct work_queue {
    uv_async_t wake;
    uv_thread_t thread;
    uv_mutex_t mutex;
    uv_cond_t changed;
    struct work_item *waiting, *finished; /* under the mutex, as is `quit` */
    bool quit;
    size_t unfinished;
    bool started, closing;
};

bool work_queue_start(struct work_queue *queue, uv_loop_t *loop, probed_error *error);
void work_queue_submit(struct work_queue *queue, struct work_item *job);

/* Ends the thread once its jobs are done. Harmless on a queue that never started. */
void work_queue_close(struct work_queue *queue);
