#include "daemon/thermal/watcher.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/thermal/speed.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static const double STUCK_S = 0.5; /* slow buses answer within a tenth of this */
static const double HURRY_S = 0.02;
enum { ABANDONED_MAX = 64, STACK_BYTES = 256 * 1024 };

/* Everything in these two is under the mutex, but for a poll's own observation. */
struct sensor_poll {
    struct shared_state *shared;
    const char *sysfs;
    bool check_speed;
    char path[PATH_SIZE]; /* being read, or "" */
    double reading_since_s;
    bool done;
    struct sensor_poll *next; /* among the abandoned */
    struct observation observation;
};

struct shared_state {
    pthread_mutex_t mutex;
    uv_async_t *wake; /* NULL once the watcher has closed */
    struct sensor_poll *current;
    struct sensor_poll *abandoned;
    size_t abandoned_count;
};

/* Unlocks the shared state, and frees it if nobody is left to use it. */
static void leave(struct shared_state *shared)
{
    bool unused = !shared->wake && !shared->abandoned;

    pthread_mutex_unlock(&shared->mutex);
    if (unused) {
        pthread_mutex_destroy(&shared->mutex);
        free(shared);
    }
}

static bool read_sensor(void *context, const char *path, char *out, size_t size)
{
    struct sensor_poll *poll = context;
    struct shared_state *shared = poll->shared;

    pthread_mutex_lock(&shared->mutex);
    bool allowed = shared->current == poll;
    for (const struct sensor_poll *stuck = shared->abandoned; stuck; stuck = stuck->next)
        allowed &= !text_equal(stuck->path, path);
    if (allowed) {
        text_copy(poll->path, sizeof poll->path, path);
        poll->reading_since_s = clock_monotonic();
    }
    pthread_mutex_unlock(&shared->mutex);

    bool ok = allowed && file_read_text(out, size, "%s", path);
    pthread_mutex_lock(&shared->mutex);
    poll->path[0] = '\0';
    pthread_mutex_unlock(&shared->mutex);
    return ok;
}

static void *run_poll(void *context)
{
    struct sensor_poll *poll = context;
    struct shared_state *shared = poll->shared;

    os_read_conditions(poll->sysfs, &(struct sensor_reader){read_sensor, poll},
                       &poll->observation.conditions);
    machine_read(poll->sysfs, &poll->observation.machine);
    if (poll->check_speed)
        poll->observation.speed = speed_check();

    pthread_mutex_lock(&shared->mutex);
    if (shared->current == poll) {
        poll->done = true;
        uv_async_send(shared->wake);
    } else {
        struct sensor_poll **link = &shared->abandoned;

        while (*link != poll)
            link = &(*link)->next;
        *link = poll->next;
        shared->abandoned_count--;
        free(poll);
    }
    leave(shared);
    return NULL;
}

static void abandon(struct shared_state *shared)
{
    shared->current->next = shared->abandoned;
    shared->abandoned = shared->current;
    shared->abandoned_count++;
    shared->current = NULL;
}

static void begin_poll(struct watcher *watcher)
{
    struct sensor_poll *poll = allocate(sizeof *poll);
    pthread_attr_t attributes;
    pthread_t thread;

    poll->shared = watcher->shared;
    poll->sysfs = watcher->sysfs;
    poll->check_speed = watcher->check_speed;
    watcher->poll_started_s = clock_monotonic();
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, run_poll, poll) == 0)
        watcher->shared->current = poll;
    else
        free(poll); /* the timer tries again */
    pthread_attr_destroy(&attributes);
}

/* Either the interval is over, or a poll is taking long. */
static void on_timer(uv_timer_t *timer)
{
    struct watcher *watcher = timer->data;
    struct shared_state *shared = watcher->shared;

    pthread_mutex_lock(&shared->mutex);
    const struct sensor_poll *poll = shared->current;
    if (poll && *poll->path && clock_monotonic() - poll->reading_since_s >= STUCK_S &&
        shared->abandoned_count < ABANDONED_MAX)
        abandon(shared);
    if (!shared->current)
        begin_poll(watcher);
    pthread_mutex_unlock(&shared->mutex);
    uv_timer_start(timer, on_timer, (uint64_t)(STUCK_S / 4 * 1e3), 0);
}

static void on_wake(uv_async_t *wake)
{
    struct watcher *watcher = wake->data;
    struct shared_state *shared = watcher->shared;

    pthread_mutex_lock(&shared->mutex);
    struct sensor_poll *poll = shared->current && shared->current->done ? shared->current : NULL;
    if (poll)
        shared->current = NULL;
    pthread_mutex_unlock(&shared->mutex);
    if (!poll)
        return;

    watcher->on_observation(watcher->context, &poll->observation);
    free(poll);
    double interval_s = watcher->hurry ? fmin(HURRY_S, watcher->interval_s) : watcher->interval_s;
    double wait_s = watcher->poll_started_s + interval_s - clock_monotonic();
    uv_timer_start(&watcher->timer, on_timer, (uint64_t)fmax(1, wait_s * 1e3), 0);
}

void watcher_start(struct watcher *watcher, uv_loop_t *loop)
{
    watcher->shared = allocate(sizeof *watcher->shared);
    pthread_mutex_init(&watcher->shared->mutex, NULL);
    watcher->shared->wake = &watcher->wake;
    uv_timer_init(loop, &watcher->timer);
    uv_async_init(loop, &watcher->wake, on_wake);
    watcher->timer.data = watcher->wake.data = watcher;
    on_timer(&watcher->timer);
}

void watcher_close(struct watcher *watcher)
{
    struct shared_state *shared = watcher->shared;

    if (!shared)
        return;
    pthread_mutex_lock(&shared->mutex);
    if (shared->current && !shared->current->done)
        abandon(shared);
    free(shared->current);
    shared->current = NULL;
    shared->wake = NULL;
    leave(shared);
    watcher->shared = NULL;
    uv_close((uv_handle_t *)&watcher->timer, NULL);
    uv_close((uv_handle_t *)&watcher->wake, NULL);
}
