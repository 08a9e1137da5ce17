#include "daemon/daemon.h"

#include <math.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/server/methods.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/profile/plausibility.h"

/* A stop takes under a second even if the disk hangs. The database survives being cut off. */
enum { LAST_RESORT_MS = 800 };

enum { HEARTBEATS_PER_WATCHDOG = 3 };

/* The first run waits this long at most to learn whether the chip is too hot for it. */
static const double FIRST_LOOK_S = 0.1;

static const int stop_signals[] = {SIGTERM, SIGINT};

void daemon_tell_status(const struct daemon *daemon)
{
    const struct profile *profile = daemon->publisher.profile;
    char line[128];

    text_format(line, sizeof line, "STATUS=%s %zu figures, %s; thermal state %s",
                cycle_is_measuring(daemon) ? "Measuring; serving" : "Serving",
                profile_count(profile),
                profile_summary(profile).settled ? "settled" : "not settled",
                thermal_names[daemon->thermal.state]);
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

    if (daemon->announced_generation != daemon->publisher.generation)
        methods_announce(daemon);
    daemon->announced_generation = daemon->publisher.generation;
    cycle_advance(daemon);
}

static void on_emptied(void *context)
{
    struct daemon *daemon = context;

    cycle_store(daemon, NULL);
    table_publisher_save(&daemon->table);
}

static bool is_spoiled(void *context)
{
    return events_check_resume(context);
}

/* An altered number passes SQLite's own checks. Returns the groups that held one. */
static unsigned distrust(struct state *state)
{
    struct table rejected = {0};
    unsigned groups = 0;

    plausibility_filter(&state->table, NULL, &rejected);
    GAPS_EACH(gap, &rejected) {
        log_warning("dropped the stored %s: %s", gap->key, gap->message);
        groups |= GROUP_BIT(gap->group);
    }
    table_free(&rejected);
    state->measured &= ~groups;
    return groups;
}

/* Returns whether the stored figures were measured under other GPU options. */
static bool record_gpu_choice(const struct options *options, struct table *table)
{
    struct note choice = {.key = "machine.gpu_choice", .group = GROUP_GPU};
    const struct note *stored = table_note(table, choice.key);

    text_format(choice.text, sizeof choice.text, "%s%s",
                *options->gpu_api ? options->gpu_api : "any API",
                options->gpu_software ? ", software too" : "");
    bool changed = stored && !text_equal(stored->text, choice.text);
    table_put_note(table, &choice);
    return changed;
}

static bool resume(struct daemon *daemon, const struct stored_state *stored, probed_error *error)
{
    const struct note *gpu_id = table_note(&daemon->state.table, "machine.gpu_id");
    bool other_gpu =
        stored->same_boot && gpu_id && !text_equal(gpu_id->text, daemon->machine.gpu_id);
    bool other_choice = record_gpu_choice(daemon->options, &daemon->state.table);
    unsigned stale =
        distrust(&daemon->state) | (other_gpu || other_choice ? GROUP_BIT(GROUP_GPU) : 0);
    double now_s = clock_monotonic();

    if (!text_equal(table_device_text(&daemon->state.table, "machine", "method"), MACHINE_METHOD))
        merge_outdate(&daemon->state);

    /* The state that the live figures are from: a change since then is still a change. */
    const struct figure *clock = table_figure(&daemon->state.table, "cpu.clock.current");
    if (clock && stored->same_boot && !stored->other_machine)
        daemon->thermal.last_known = clock->thermal_state;
    daemon->last_run = stored->last_run;
    daemon->blind_until_s = now_s + FIRST_LOOK_S;
    scheduler_init(&daemon->scheduler, daemon->options->groups, daemon->options->min_interval_s,
                   now_s);
    scheduler_request(&daemon->scheduler, TRIGGER_RETRY, state_noisy_groups(&daemon->state),
                      now_s + daemon->options->min_interval_s);
    return events_adopt_state(
        daemon, stored->other_machine || !stored->same_boot ? GROUPS_PROFILE : stale,
        stored->other_machine || other_gpu ? TRIGGER_HARDWARE : TRIGGER_BOOT, error);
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
    cycle_abort(daemon, OUTCOME_INTERRUPTED, "the daemon stopped");
    cycle_refuse_callers(daemon, "the daemon is stopping");
    uv_close((uv_handle_t *)&daemon->alarm, NULL);
    uv_close((uv_handle_t *)&daemon->heartbeat, NULL);
    upkeep_close(&daemon->upkeep);
    watcher_close(&daemon->watcher);
    server_close(&daemon->server);
    publisher_close(&daemon->publisher);
    table_publisher_close(&daemon->table);
    archive_close(&daemon->archive);
    uv_timer_start(&daemon->last_resort, on_last_resort, LAST_RESORT_MS, 0);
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

    daemon->archive.on_idle = cycle_advance;
    daemon->archive.on_emptied = on_emptied;
    daemon->archive.retention = (struct retention){options->keep_days, options->keep_mib};
    daemon->publisher.on_published = on_published;
    daemon->server.on_call = methods_call;
    daemon->archive.context = daemon->publisher.context = daemon->server.context = daemon;
    daemon->runner = (struct runner){.loop = daemon->loop,
                                     .options = options,
                                     .publisher = &daemon->publisher,
                                     .is_spoiled = is_spoiled,
                                     .on_report = cycle_on_report,
                                     .context = daemon};
    daemon->table = (struct table_publisher){.options = options,
                                             .archive = &daemon->archive,
                                             .on_idle = cycle_advance,
                                             .context = daemon};
    daemon->table_runner = (struct table_runner){.loop = daemon->loop,
                                                 .options = options,
                                                 .profile = &daemon->publisher,
                                                 .table = &daemon->table,
                                                 .on_finished = cycle_advance,
                                                 .context = daemon};
    daemon->upkeep = (struct upkeep){.options = options,
                                     .listener = &daemon->listener,
                                     .server = &daemon->server,
                                     .publisher = &daemon->publisher,
                                     .table = &daemon->table,
                                     .on_state_dir_remade = on_emptied,
                                     .on_lost = on_lost,
                                     .context = daemon};
    daemon->watcher = (struct watcher){.sysfs = options->sysfs,
                                       .interval_s = options->poll_interval_s,
                                       .on_observation = events_on_observation,
                                       .context = daemon};
    daemon->thermal.poll_interval_s = options->poll_interval_s;
    daemon->thermal.celsius = NAN;
    load_init(&daemon->load, options->procfs);
    uv_timer_init(daemon->loop, &daemon->alarm);
    uv_timer_init(daemon->loop, &daemon->heartbeat);
}

static bool start(struct daemon *daemon, probed_error *error)
{
    const struct options *options = daemon->options;
    struct stored_state stored = {0};

    machine_read(options->sysfs, &daemon->machine);
    daemon->suspended_s = os_suspended_s();
    bool ok = listener_claim(&daemon->listener, options, daemon->service.socket_fd, error) &&
              server_start(&daemon->server, daemon->loop, daemon->listener.fd, error) &&
              archive_start(&daemon->archive, daemon->loop, options->state_dir, &daemon->machine,
                            &stored, error);
    daemon->state = stored.state;
    if (!ok ||
        !publisher_start(&daemon->publisher, daemon->loop, options->run_dir, stored.generation,
                         error) ||
        !resume(daemon, &stored, error) ||
        !table_publisher_start(&daemon->table, daemon->loop, &daemon->machine, error))
        return false;

    uint64_t heartbeat_ms =
        (uint64_t)ceil(daemon->service.watchdog_s * 1e3 / HEARTBEATS_PER_WATCHDOG);
    if (heartbeat_ms > 0)
        uv_timer_start(&daemon->heartbeat, on_heartbeat, heartbeat_ms, heartbeat_ms);
    log_info("listening on %s", daemon->listener.address.sun_path);
    os_service_notify(&daemon->service, "READY=1");
    daemon_tell_status(daemon);
    upkeep_start(&daemon->upkeep, daemon->loop);
    watcher_start(&daemon->watcher, daemon->loop);
    cycle_advance(daemon);
    return true;
}

bool daemon_run(uv_loop_t *loop, const struct options *options, probed_error *error)
{
    struct daemon *daemon = allocate(sizeof *daemon);

    daemon->loop = loop;
    daemon->options = options;
    os_service_adopt(&daemon->service);
    connect_parts(daemon);
    watch_signals(daemon);
    bool ok = start(daemon, error);
    if (!ok)
        stop(daemon);
    uv_run(loop, UV_RUN_DEFAULT);
    if (daemon->failure.code)
        ok = FAIL(error, daemon->failure.code, "%s", daemon->failure.message);

    runner_forget(&daemon->runner, GROUPS_PROFILE);
    archive_free(&daemon->archive);
    publisher_free(&daemon->publisher);
    table_publisher_free(&daemon->table);
    listener_release(&daemon->listener);
    for (size_t i = 0; i < COUNT(stop_signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->last_resort, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    table_free(&daemon->state.table);
    free(daemon);
    return ok;
}
