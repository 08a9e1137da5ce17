#include "client/probectl/command.h"

#include <math.h>

#include "client/probectl/waiting.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "proto/json.h"
#include "proto/paths.h"

/* How long --wait waits for a socket, as in `probed & probectl status --wait`. */
static const double STARTUP_PATIENCE_S = 2;

void command_show_progress(const msgpack_object *status, double started_s)
{
    const msgpack_object *cause = value_item(value_field(status, "waiting"), 0);
    struct text activity = cause && !value_true(value_field(status, "measuring"))
                               ? waiting_describe(cause)
                               : format_field(status, "activity");

    terminal_show_status(format("%4.1f s  %s", clock_monotonic() - started_s,
                                *activity.chars ? activity.chars : "waiting for a run")
                             .chars);
}

static bool fail_unsettled(const msgpack_object *status, const char *what, probed_error *error)
{
    const msgpack_object *cause = value_item(value_field(status, "waiting"), 0);

    return FAIL(error, PROBED_ERROR_TIMEOUT, "%s%s%s; \"probectl status\" says more", what,
                cause ? ": " : "", cause ? waiting_describe(cause).chars : "");
}

static bool await_profile(struct source *source, bool settled, double timeout_s,
                          probed_error *error)
{
    double started_s = clock_monotonic();
    const msgpack_object *status;

    while ((status = source_call(source, "status", NULL, SOURCE_TIMEOUT_S, error))) {
        bool unsettled = settled && !value_true(value_field(status, "settled"));
        bool busy = !source->file && (value_true(value_field(status, "measuring")) ||
                                      !value_true(value_field(status, "ready")));

        if (!unsettled && !busy)
            return true;
        if (source->file)
            return fail_unsettled(status, "the saved profile is not settled", error);
        if (clock_monotonic() - started_s >= timeout_s)
            return fail_unsettled(
                status,
                format("%s after %g s", unsettled ? "not settled" : "still measuring", timeout_s)
                    .chars,
                error);
        command_show_progress(status, started_s);
        source_pause();
    }
    return false;
}

bool command_open_source(struct invocation *invocation, probed_error *error)
{
    const char *const *flags = invocation->flags;
    const char *path = flags[FLAG_PROFILE];
    bool waits = flags[FLAG_WAIT] || flags[FLAG_SETTLED];
    double timeout_s = INFINITY;

    if (flags[FLAG_TIMEOUT] && !waits)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "--timeout needs --wait or --settled");
    if (!path && !flags[FLAG_RUN_DIR] && invocation->may_be_pinned)
        path = paths_environment("PROBED_PROFILE");
    if (!arguments_number("timeout", flags[FLAG_TIMEOUT], 0, 1e7, &timeout_s, error) ||
        !source_open(&invocation->source, path, flags[FLAG_RUN_DIR],
                     waits ? fmin(STARTUP_PATIENCE_S, timeout_s) : 0, error))
        return false;
    if (!waits)
        return true;

    bool ok = await_profile(&invocation->source, flags[FLAG_SETTLED], timeout_s, error);
    terminal_show_status("");
    return ok;
}

struct profile *command_profile_to_keep(struct invocation *invocation, probed_error *error)
{
    struct profile *profile = source_profile(&invocation->source, error);

    if (!profile || invocation->source.file)
        return profile;
    if (profile_count(profile) == 0) {
        error_set(error, PROBED_ERROR_NOT_READY, "nothing has been measured yet");
        free(profile);
        return NULL;
    }
    if (!profile_summary(profile).settled)
        fputs("probectl: note: the profile is not settled, so its stable figures may yet change; "
              "--settled waits for that\n",
              stderr);
    return profile;
}

struct writer command_words_as_params(const struct invocation *invocation)
{
    struct writer params = {0};

    write_array(&params, invocation->word_count);
    for (size_t i = 0; i < invocation->word_count; i++)
        write_text(&params, invocation->words[i]);
    return params;
}

bool command_print_json(struct writer *value, probed_error *error)
{
    bool ok = json_print_bytes(stdout, value, error);

    writer_free(value);
    return ok;
}
