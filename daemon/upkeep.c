#include "daemon/upkeep.h"

#include "daemon/log.h"

/* After so many tries, only a restart by the service manager can make the run directory again. */
enum { INTERVAL_MS = 2000, FAILURES_MAX = 5 };

static bool keep_run_dir(struct upkeep *upkeep, probed_error *error)
{
    int fd;

    if (!listener_restore_socket(upkeep->listener, upkeep->options->run_dir, &fd, error))
        return error->code != PROBED_ERROR_DENIED && ++upkeep->failures < FAILURES_MAX;
    upkeep->failures = 0;
    if (fd >= 0) {
        log_warning("%s was deleted; listening there again", upkeep->listener->address.sun_path);
        server_replace_socket(upkeep->server, fd);
    }
    publisher_repair(upkeep->publisher);
    return true;
}

/* One that cannot be made is left to the archive, which says so and goes on trying. */
static bool keep_state_dir(struct upkeep *upkeep, probed_error *error)
{
    bool remade;

    if (!listener_restore_state_dir(upkeep->listener, upkeep->options->state_dir, &remade, error))
        return error->code != PROBED_ERROR_DENIED;
    if (remade) {
        log_warning("took the lock on %s again", upkeep->options->state_dir);
        upkeep->on_state_dir_remade(upkeep->context);
    }
    return true;
}

static void on_timer(uv_timer_t *timer)
{
    struct upkeep *upkeep = CONTAINER_OF(timer, struct upkeep, timer);
    probed_error error;

    if (!keep_run_dir(upkeep, &error) || !keep_state_dir(upkeep, &error))
        upkeep->on_lost(upkeep->context, &error);
}

void upkeep_start(struct upkeep *upkeep, uv_loop_t *loop)
{
    uv_timer_init(loop, &upkeep->timer);
    uv_timer_start(&upkeep->timer, on_timer, INTERVAL_MS, INTERVAL_MS);
    upkeep->started = true;
}

void upkeep_close(struct upkeep *upkeep)
{
    if (upkeep->started)
        uv_close((uv_handle_t *)&upkeep->timer, NULL);
}
