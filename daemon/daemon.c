#include "daemon/daemon.h"

#include <math.h>
#include <unistd.h>

#include "daemon/coordinator.h"
#include "daemon/events.h"
#include "daemon/log.h"
#include "daemon/restore.h"
#include "daemon/server/listener.h"
#include "daemon/server/methods.h"
#include "daemon/upkeep.h"
#include "lib/base/text.h"
#include "lib/host/service.h"

/* A stop takes under a second even if the disk hangs. The database survives being cut off. */
enum { LAST_RESORT_MS = 800 };

/* Unless a table is still to be stored: that alone can take a slow disk seconds. */
enum { TABLES_LAST_RESORT_MS = 5000 };

enum { HEARTBEATS_PER_WATCHDOG = 3 };

static const int stop_signals[] = {SIGTERM, SIGINT};

struct daemon {
    uv_loop_t *loop;
    const struct options *options;
    bool stopping;
    probed_error failure; /* that stopped it */

    struct service service;
    struct listener listener;
    struct server server;
    struct methods methods;
    struct events events;
    struct coordinator coordinator;
    struct publisher publisher;
    struct archive archive;
    struct upkeep upkeep;
    uv_signal_t signals[COUNT(stop_signals)];
    uv_timer_t heartbeat;
    uv_timer_t last_resort;
};

/* Gives the service manager its status line. */
static void tell_status(void *context)
{
    const struct daemon *daemon = context;
    const struct profile *profile = daemon->publisher.profile;
    char line[128];

    text_format(line, sizeof line, "STATUS=%s %zu figures, %s; thermal state %s",
                coordinator_is_measuring(&daemon->coordinator) ? "Measuring; serving" : "Serving",
                profile_count(profile),
                profile_summary(profile).settled ? "settled" : "not settled",
                thermal_names[daemon->coordinator.thermal.state]);
    os_service_notify(&daemon->service, line);
}

static void on_heartbeat(uv_timer_t *timer)
{
    os_service_notify(&CONTAINER_OF(timer, struct daemon, heartbeat)->service, "WATCHDOG=1");
}

/* Subscribers hear only now, so that the file they then open is the new one. */
static void on_published(void *context)
{
    struct daemon *daemon = context;

    methods_announce(&daemon->methods);
    coordinator_advance(&daemon->coordinator);
}

static void on_stored(void *context)
{
    coordinator_advance(&((struct daemon *)context)->coordinator);
}

static void on_emptied(void *context)
{
    struct daemon *daemon = context;

    coordinator_store(&daemon->coordinator, NULL);
    for (size_t kind = 0; kind < KINDS_MAX; kind++)
        coordinator_store_table(&daemon->coordinator, kind);
}

static void on_last_resort(uv_timer_t *timer)
{
    log_warning("stopped without waiting for the disk");
    _exit(CONTAINER_OF(timer, struct daemon, last_resort)->failure.code ? EXIT_FAILURE
                                                                        : EXIT_SUCCESS);
}

static void stop(struct daemon *daemon)
{
    daemon->stopping = true;
    os_service_notify(&daemon->service, "STOPPING=1");
    coordinator_close(&daemon->coordinator);
    uv_close((uv_handle_t *)&daemon->heartbeat, NULL);
    upkeep_close(&daemon->upkeep);
    events_close(&daemon->events);
    server_close(&daemon->server);
    publisher_close(&daemon->publisher);
    archive_close(&daemon->archive);
    uv_timer_start(&daemon->last_resort, on_last_resort,
                   archive_owes_tables(&daemon->archive) ? TABLES_LAST_RESORT_MS : LAST_RESORT_MS,
                   0);
}

static void on_lost(void *context, const probed_error *error)
{
    struct daemon *daemon = context;

    daemon->failure = *error;
    stop(daemon);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;

    (void)number;
    if (!daemon->stopping)
        stop(daemon);
}

/* These handles outlive stop(), so they are not among those that keep the loop running. */
static void watch_signals(struct daemon *daemon)
{
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        uv_signal_init(daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)&daemon->signals[i]);
    }
    uv_timer_init(daemon->loop, &daemon->last_resort);
    uv_unref((uv_handle_t *)&daemon->last_resort);
}

static void connect_parts(struct daemon *daemon)
{
    const struct options *options = daemon->options;

    daemon->archive.on_idle = on_stored;
    daemon->archive.on_emptied = on_emptied;
    daemon->archive.retention = (struct retention){options->keep_days, options->keep_mib};
    daemon->publisher = (struct publisher){
        .options = options, .state_queue = &daemon->archive.queue, .on_published = on_published};
    daemon->archive.context = daemon->publisher.context = daemon;
    daemon->server.on_call = methods_call;
    daemon->server.context = &daemon->methods;
    daemon->methods =
        (struct methods){.coordinator = &daemon->coordinator, .server = &daemon->server};
    daemon->coordinator = (struct coordinator){.options = options,
                                               .publisher = &daemon->publisher,
                                               .archive = &daemon->archive,
                                               .on_status = tell_status,
                                               .context = daemon};
    daemon->upkeep = (struct upkeep){.options = options,
                                     .listener = &daemon->listener,
                                     .server = &daemon->server,
                                     .publisher = &daemon->publisher,
                                     .on_state_dir_remade = on_emptied,
                                     .on_lost = on_lost,
                                     .context = daemon};
    coordinator_init(&daemon->coordinator, daemon->loop);
    uv_timer_init(daemon->loop, &daemon->heartbeat);
}

static bool start(struct daemon *daemon, probed_error *error)
{
    const struct options *options = daemon->options;
    struct stored_state stored = {0};

    bool ok = listener_claim(&daemon->listener, options, daemon->service.socket_fd, error) &&
              server_start(&daemon->server, daemon->loop, daemon->listener.fd, error) &&
              archive_start(&daemon->archive, daemon->loop, options->state_dir,
                            &daemon->coordinator.machine, &stored, error);
    daemon->coordinator.state = stored.state;
    if (!ok || !publisher_start(&daemon->publisher, daemon->loop, stored.generation, error) ||
        !restore_state(&daemon->coordinator, &stored, error))
        return false;

    uint64_t heartbeat_ms =
        (uint64_t)ceil(daemon->service.watchdog_s * 1e3 / HEARTBEATS_PER_WATCHDOG);
    if (heartbeat_ms > 0)
        uv_timer_start(&daemon->heartbeat, on_heartbeat, heartbeat_ms, heartbeat_ms);
    log_info("listening on %s", daemon->listener.address.sun_path);
    os_service_notify(&daemon->service, "READY=1");
    tell_status(daemon);
    upkeep_start(&daemon->upkeep, daemon->loop);
    events_start(&daemon->events, daemon->loop, &daemon->coordinator);
    coordinator_advance(&daemon->coordinator);
    return true;
}

bool daemon_run(uv_loop_t *loop, const struct options *options, probed_error *error)
{
    struct daemon *daemon = allocate(sizeof *daemon);

    daemon->loop = loop;
    daemon->options = options;
    os_service_adopt(&daemon->service);
    watch_signals(daemon);
    connect_parts(daemon);
    bool ok = start(daemon, error);
    if (!ok)
        stop(daemon);
    uv_run(loop, UV_RUN_DEFAULT);
    if (daemon->failure.code)
        ok = FAIL(error, daemon->failure.code, "%s", daemon->failure.message);

    coordinator_free(&daemon->coordinator);
    archive_free(&daemon->archive);
    publisher_free(&daemon->publisher);
    listener_release(&daemon->listener);
    for (size_t i = 0; i < COUNT(stop_signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->last_resort, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    free(daemon);
    return ok;
}
