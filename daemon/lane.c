#include "daemon/lane.h"

static void push(struct job **list, struct job *job)
{
    while (*list)
        list = &(*list)->next;
    job->next = NULL;
    *list = job;
}

static struct job *pop(struct job **list)
{
    struct job *job = *list;

    if (job)
        *list = job->next;
    return job;
}

static void run_thread(void *context)
{
    struct lane *lane = context;

    uv_mutex_lock(&lane->mutex);
    while (!lane->quit) {
        struct job *job = pop(&lane->waiting);

        if (!job) {
            uv_cond_wait(&lane->changed, &lane->mutex);
            continue;
        }
        uv_mutex_unlock(&lane->mutex);
        job->work(job);
        uv_mutex_lock(&lane->mutex);
        push(&lane->finished, job);
        uv_async_send(&lane->wake);
    }
    uv_mutex_unlock(&lane->mutex);
}

static void stop_if_idle(struct lane *lane)
{
    if (!lane->started || !lane->closing || lane->unfinished > 0)
        return;
    uv_mutex_lock(&lane->mutex);
    lane->quit = true;
    uv_cond_signal(&lane->changed);
    uv_mutex_unlock(&lane->mutex);
    uv_thread_join(&lane->thread);
    uv_cond_destroy(&lane->changed);
    uv_mutex_destroy(&lane->mutex);
    uv_close((uv_handle_t *)&lane->wake, NULL);
    lane->started = false;
}

static void on_wake(uv_async_t *wake)
{
    struct lane *lane = CONTAINER_OF(wake, struct lane, wake);

    uv_mutex_lock(&lane->mutex);
    struct job *finished = lane->finished;
    lane->finished = NULL;
    uv_mutex_unlock(&lane->mutex);

    for (struct job *job; (job = pop(&finished)); lane->unfinished--)
        job->done(job);
    stop_if_idle(lane);
}

bool lane_start(struct lane *lane, uv_loop_t *loop, probed_error *error)
{
    int status;

    *lane = (struct lane){0};
    if ((status = uv_mutex_init(&lane->mutex)) || (status = uv_cond_init(&lane->changed)) ||
        (status = uv_async_init(loop, &lane->wake, on_wake)))
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot prepare a thread: %s", uv_strerror(status));
    if ((status = uv_thread_create(&lane->thread, run_thread, lane))) {
        uv_close((uv_handle_t *)&lane->wake, NULL);
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot start a thread: %s", uv_strerror(status));
    }
    lane->started = true;
    return true;
}

void lane_submit(struct lane *lane, struct job *job)
{
    lane->unfinished++;
    uv_mutex_lock(&lane->mutex);
    push(&lane->waiting, job);
    uv_cond_signal(&lane->changed);
    uv_mutex_unlock(&lane->mutex);
}

void lane_close(struct lane *lane)
{
    lane->closing = true;
    stop_if_idle(lane);
}
