/* `probectl status`: the daemon's state, then the tables of overview.h. */
#include <inttypes.h>
#include <math.h>

#include "client/probectl/command.h"
#include "client/probectl/grid.h"
#include "client/probectl/overview.h"
#include "client/probectl/waiting.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "proto/form_fetch.h"
#include "proto/json.h"

static void add_line(struct grid *grid, const char *label, struct text text)
{
    grid_add(grid, format("%s", label));
    grid_add(grid, text);
}

static struct text describe_chip(const struct profile *profile)
{
    const char *name = profile_text(profile, "machine.cpu_name");
    struct text text =
        format("%s (%s)", *name ? name : "unnamed", profile_text(profile, "machine.arch"));
    double cores = profile_value(profile, "cpu.cores.count", 0);
    double clock = profile_value(profile, "cpu.clock.current", 0);

    if (cores > 0)
        text_append(text.chars, sizeof text.chars, ", %g core%s", cores, cores == 1 ? "" : "s");
    if (clock > 0)
        text_append(text.chars, sizeof text.chars, " at %g GHz", clock);
    for (size_t rank = 1;
         (cores = profile_value(profile, format("cpu:%zu.cores.count", rank).chars, 0)) > 0; rank++)
        text_append(text.chars, sizeof text.chars, ", %g as cpu:%zu", cores, rank);
    return text;
}

static void add_gpus(struct grid *grid, const struct profile *profile)
{
    char device[DEVICE_SIZE];

    for (size_t number = 0;; number++) {
        key_name_device(device, "gpu", number);
        const char *kind = profile_text(profile, format("%s.kind", device).chars);
        const char *api = profile_text(profile, format("%s.api", device).chars);
        const char *name =
            profile_text(profile, format("%s.%s", device, *api ? "name" : "bus").chars);

        if (!*kind)
            return;
        add_line(grid, number ? format("GPU %zu", number).chars : "GPU",
                 format("%s, %s%s%s", name, kind, *api ? ", through " : "", api));
    }
}

static struct text describe_age(const struct profile *profile, const msgpack_object *status)
{
    const msgpack_object *run = value_field(status, "last_run");
    double latest = 0;

    for (size_t i = 0; i < profile_count(profile); i++)
        latest = fmax(latest, profile_record(profile, i).measured_at);

    struct text text = latest > 0 ? format("%s ago", format_duration(clock_wall() - latest).chars)
                                  : format("not yet");
    if (value_true(value_field(status, "measuring")))
        text_append(text.chars, sizeof text.chars, "; measuring now (%s)",
                    format_field(status, "activity").chars);
    else if (run)
        text_append(text.chars, sizeof text.chars, "; last run: %s, %s",
                    format_field(run, "trigger").chars, format_field(run, "outcome").chars);
    return text;
}

static struct text describe_profile(const struct profile *profile)
{
    struct profile_summary summary = profile_summary(profile);
    size_t noisy = 0;

    for (size_t i = 0; i < profile_count(profile); i++)
        noisy += profile_record(profile, i).noisy;
    return format("%zu figures%s, %s; fingerprint %016" PRIx64, profile_count(profile),
                  noisy ? format(" (%zu noisy, marked ~)", noisy).chars : "",
                  summary.settled ? "settled" : "not settled", summary.fingerprint);
}

static struct text describe_table(const msgpack_object *table)
{
    struct text failure = format_field(table, "failure");
    double forms = value_number(value_field(table, "forms"));

    if (*failure.chars)
        return format("%.0f forms; failed: %s", forms, failure.chars);
    if (value_true(value_field(table, "measuring")))
        return format("%.0f forms; measuring now", forms);
    if (!value_true(value_field(table, "settled")))
        return format("%.0f forms; waiting for %s", forms,
                      value_true(value_field(table, "ready")) ? "an idle core"
                                                              : "the other groups");
    return forms > 0 ? format("%.0f forms, settled; fingerprint %s", forms,
                              format_field(table, "fingerprint").chars)
                     : format("unsupported on this architecture");
}

static void add_model(struct grid *grid, const msgpack_object *table)
{
    double error = value_number(value_field(table, "model_error"));

    if (error > 0)
        add_line(grid, "Model",
                 format("%.1f%% mean error on loops that it was not fitted to", 100 * error));
}

static void add_tables(struct grid *grid, const msgpack_object *status)
{
    char kind[DEVICE_SIZE];

    for (size_t rank = 0; rank < FORM_KINDS_MAX; rank++) {
        key_name_device(kind, FORM_FIRST_KIND, rank);

        const msgpack_object *table = form_status_of(status, kind);
        if (table)
            add_line(grid, rank ? format("Instructions, %s", kind).chars : "Instructions",
                     describe_table(table));
        add_model(grid, table);
    }
}

static bool print_header(const struct profile *profile, const msgpack_object *status, bool saved,
                         probed_error *error)
{
    const msgpack_object *thermal = value_field(status, "thermal");
    const msgpack_object *storage = value_field(status, "storage");
    struct grid grid = {.alignment = "ll"};

    add_line(&grid, "Chip", describe_chip(profile));
    add_gpus(&grid, profile);
    if (thermal)
        add_line(&grid, "Thermal",
                 format_thermal(value_field(thermal, "state"), value_field(thermal, "celsius")));
    add_line(&grid, "Measured", describe_age(profile, status));
    add_line(&grid, "Profile", describe_profile(profile));
    add_tables(&grid, status);
    if (storage && !value_true(value_field(storage, "ok")))
        add_line(&grid, "Database",
                 format("not being written: %s", format_field(storage, "message").chars));
    if (!grid_print(&grid, error))
        return false;
    waiting_print(status, saved);
    return true;
}

bool command_status(struct invocation *invocation, probed_error *error)
{
    bool json = invocation->flags[FLAG_JSON];
    struct profile *profile = json ? NULL : source_profile(&invocation->source, error);
    const msgpack_object *status =
        json || profile ? source_call(&invocation->source, "status", NULL, SOURCE_TIMEOUT_S, error)
                        : NULL;

    bool ok = status && (json ? json_print(stdout, status, JSON_INDENTED, error)
                              : print_header(profile, status, invocation->source.saved, error) &&
                                    overview_print(profile, error));
    free(profile);
    return ok;
}
