#include "client/probectl/command.h"

#include "client/probectl/format.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "proto/json.h"
#include "proto/paths.h"

/* How long --wait waits for a socket, as in `probed & probectl status --wait`. */
static const double STARTUP_PATIENCE_S = 2;

void command_show_progress(const msgpack_object *status, double started_s)
{
    struct text activity = format_field(status, "activity");

    terminal_show_status(format("%4.1f s  %s", clock_monotonic() - started_s,
                                *activity.chars ? activity.chars : "waiting for a run")
                             .chars);
}

static bool wait_until_quiet(struct source *source, probed_error *error)
{
    double started_s = clock_monotonic();
    const msgpack_object *status;

    while ((status = source_call(source, "status", NULL, SOURCE_TIMEOUT_S, error)) &&
           !source->file &&
           (value_true(value_field(status, "measuring")) ||
            !value_true(value_field(status, "ready")))) {
        command_show_progress(status, started_s);
        source_pause();
    }
    terminal_show_status("");
    return status != NULL;
}

bool command_open_source(struct invocation *invocation, probed_error *error)
{
    const char *const *flags = invocation->flags;
    const char *path = flags[FLAG_PROFILE];

    if (!path && !flags[FLAG_RUN_DIR] && invocation->may_be_pinned)
        path = paths_environment("PROBED_PROFILE");
    return source_open(&invocation->source, path, flags[FLAG_RUN_DIR],
                       flags[FLAG_WAIT] ? STARTUP_PATIENCE_S : 0, error) &&
           (!flags[FLAG_WAIT] || wait_until_quiet(&invocation->source, error));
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
        fputs("probectl: note: the profile is not settled, so its stable figures may yet change\n",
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
