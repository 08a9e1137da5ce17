#include "daemon/climate/watcher.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "daemon/climate/speed.h"
#include "daemon/log.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static const double STUCK_S = 0.5; /* slow buses answer within a tenth of this */
static const double HURRY_S = 0.02;
enum { ABANDONED_MAX = 64, STACK_BYTES = 256 * 1024 };

/* Everything in these two is under the board's mutex, but for a sweep's own observation. */
struct sweep {
    struct board *board;
    const char *sysfs;
    bool check_speed;
    char path[PATH_SIZE]; /* being read, or "" */
    double reading_since_s;
    bool done;
    struct sweep *next; /* among the abandoned */
    struct observation observation;
};

struct board {
    pthread_mutex_t mutex;
    uv_async_t *wake; /* NULL once the watcher has closed */
    struct sweep *current;
    struct sweep *abandoned;
    size_t abandoned_count;
};

/* Unlocks the board, and frees it if nobody is left to use it. */
static void leave(struct board *board)
{
    bool unused = !board->wake && !board->abandoned;

    pthread_mutex_unlock(&board->mutex);
    if (unused) {
        pthread_mutex_destroy(&board->mutex);
        free(board);
    }
}

static bool read_sensor(void *context, const char *path, char *out, size_t size)
{
    struct sweep *sweep = context;
    struct board *board = sweep->board;

    pthread_mutex_lock(&board->mutex);
    bool allowed = board->current == sweep;
    for (const struct sweep *stuck = board->abandoned; stuck; stuck = stuck->next)
        allowed &= !text_equal(stuck->path, path);
    if (allowed) {
        text_copy(sweep->path, sizeof sweep->path, path);
        sweep->reading_since_s = clock_monotonic();
    }
    pthread_mutex_unlock(&board->mutex);

    bool ok = allowed && file_read_text(out, size, "%s", path);
    pthread_mutex_lock(&board->mutex);
    sweep->path[0] = '\0';
    pthread_mutex_unlock(&board->mutex);
    return ok;
}

static void *run_sweep(void *context)
{
    struct sweep *sweep = context;
    struct board *board = sweep->board;

    os_read_conditions(sweep->sysfs, &(struct sensor_reader){read_sensor, sweep},
                       &sweep->observation.conditions);
    machine_read(sweep->sysfs, &sweep->observation.machine);
    if (sweep->check_speed)
        sweep->observation.speed = speed_check();

    pthread_mutex_lock(&board->mutex);
    if (board->current == sweep) {
        sweep->done = true;
        uv_async_send(board->wake);
    } else {
        struct sweep **link = &board->abandoned;

        while (*link != sweep)
            link = &(*link)->next;
        *link = sweep->next;
        board->abandoned_count--;
        free(sweep);
    }
    leave(board);
    return NULL;
}

static void abandon(struct board *board)
{
    board->current->next = board->abandoned;
    board->abandoned = board->current;
    board->abandoned_count++;
    board->current = NULL;
}

static void begin_sweep(struct watcher *watcher)
{
    struct sweep *sweep = allocate(sizeof *sweep);
    pthread_attr_t attributes;
    pthread_t thread;

    sweep->board = watcher->board;
    sweep->sysfs = watcher->sysfs;
    sweep->check_speed = watcher->check_speed;
    watcher->sweep_started_s = clock_monotonic();
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, run_sweep, sweep) == 0)
        watcher->board->current = sweep;
    else
        free(sweep); /* the timer tries again */
    pthread_attr_destroy(&attributes);
}

/* Either the interval is over, or a sweep is taking long. */
static void on_timer(uv_timer_t *timer)
{
    struct watcher *watcher = timer->data;
    struct board *board = watcher->board;

    pthread_mutex_lock(&board->mutex);
    const struct sweep *sweep = board->current;
    if (sweep && *sweep->path && clock_monotonic() - sweep->reading_since_s >= STUCK_S &&
        board->abandoned_count < ABANDONED_MAX)
        abandon(board);
    if (!board->current)
        begin_sweep(watcher);
    pthread_mutex_unlock(&board->mutex);
    uv_timer_start(timer, on_timer, (uint64_t)(STUCK_S / 4 * 1e3), 0);
}

static void on_wake(uv_async_t *wake)
{
    struct watcher *watcher = wake->data;
    struct board *board = watcher->board;

    pthread_mutex_lock(&board->mutex);
    struct sweep *sweep = board->current && board->current->done ? board->current : NULL;
    if (sweep)
        board->current = NULL;
    pthread_mutex_unlock(&board->mutex);
    if (!sweep)
        return;

    watcher->on_observation(watcher->context, &sweep->observation);
    free(sweep);
    double interval_s = watcher->hurry ? fmin(HURRY_S, watcher->interval_s) : watcher->interval_s;
    double wait_s = watcher->sweep_started_s + interval_s - clock_monotonic();
    uv_timer_start(&watcher->timer, on_timer, (uint64_t)fmax(1, wait_s * 1e3), 0);
}

void watcher_start(struct watcher *watcher, uv_loop_t *loop)
{
    watcher->board = allocate(sizeof *watcher->board);
    pthread_mutex_init(&watcher->board->mutex, NULL);
    watcher->board->wake = &watcher->wake;
    uv_timer_init(loop, &watcher->timer);
    uv_async_init(loop, &watcher->wake, on_wake);
    watcher->timer.data = watcher->wake.data = watcher;
    on_timer(&watcher->timer);
}

void watcher_close(struct watcher *watcher)
{
    struct board *board = watcher->board;

    if (!board)
        return;
    pthread_mutex_lock(&board->mutex);
    if (board->current && !board->current->done)
        abandon(board);
    free(board->current);
    board->current = NULL;
    board->wake = NULL;
    leave(board);
    watcher->board = NULL;
    uv_close((uv_handle_t *)&watcher->timer, NULL);
    uv_close((uv_handle_t *)&watcher->wake, NULL);
}
