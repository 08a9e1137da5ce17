#include "daemon/work_queue.h"

static void push(struct work_item **list, struct work_item *job)
{
    while (*list)
        list = &(*list)->next;
    job->next = NULL;
    *list = job;
}

static struct work_item *pop(struct work_item **list)
{
    struct work_item *job = *list;

    if (job)
        *list = job->next;
    return job;
}

static void run_thread(void *context)
{
    struct work_queue *queue = context;

    uv_mutex_lock(&queue->mutex);
    while (!queue->quit) {
        struct work_item *job = pop(&queue->waiting);

        if (!job) {
            uv_cond_wait(&queue->changed, &queue->mutex);
            continue;
        }
        uv_mutex_unlock(&queue->mutex);
        job->work(job);
        uv_mutex_lock(&queue->mutex);
        push(&queue->finished, job);
        uv_async_send(&queue->wake);
    }
    uv_mutex_unlock(&queue->mutex);
}

static void stop_if_idle(struct work_queue *queue)
{
    if (!queue->started || !queue->closing || queue->unfinished > 0)
        return;
    uv_mutex_lock(&queue->mutex);
    queue->quit = true;
    uv_cond_signal(&queue->changed);
    uv_mutex_unlock(&queue->mutex);
    uv_thread_join(&queue->thread);
    uv_cond_destroy(&queue->changed);
    uv_mutex_destroy(&queue->mutex);
    uv_close((uv_handle_t *)&queue->wake, NULL);
    queue->started = false;
}

static void on_wake(uv_async_t *wake)
{
    struct work_queue *queue = CONTAINER_OF(wake, struct work_queue, wake);

    uv_mutex_lock(&queue->mutex);
    struct work_item *finished = queue->finished;
    queue->finished = NULL;
    uv_mutex_unlock(&queue->mutex);

    for (struct work_item *job; (job = pop(&finished)); queue->unfinished--)
        job->done(job);
    stop_if_idle(queue);
}

bool work_queue_start(struct work_queue *queue, uv_loop_t *loop, probed_error *error)
{
    int status;

    *queue = (struct work_queue){0};
    if ((status = uv_mutex_init(&queue->mutex)) || (status = uv_cond_init(&queue->changed)) ||
        (status = uv_async_init(loop, &queue->wake, on_wake)))
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot prepare a thread: %s", uv_strerror(status));
    if ((status = uv_thread_create(&queue->thread, run_thread, queue))) {
        uv_close((uv_handle_t *)&queue->wake, NULL);
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot start a thread: %s", uv_strerror(status));
    }
    queue->started = true;
    return true;
}

void work_queue_submit(struct work_queue *queue, struct work_item *job)
{
    queue->unfinished++;
    uv_mutex_lock(&queue->mutex);
    push(&queue->waiting, job);
    uv_cond_signal(&queue->changed);
    uv_mutex_unlock(&queue->mutex);
}

void work_queue_close(struct work_queue *queue)
{
    queue->closing = true;
    stop_if_idle(queue);
}
