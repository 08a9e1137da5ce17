#include "client/probectl/command.h"

#include <math.h>

#include "client/probectl/await.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "proto/json.h"
#include "proto/paths.h"

/* How long --wait waits for a socket, as in `probed & probectl status --wait`. */
static const double STARTUP_MAX_WAIT_S = 2;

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
                     waits ? fmin(STARTUP_MAX_WAIT_S, timeout_s) : 0, error))
        return false;
    invocation->source.kind = flags[FLAG_KIND];
    if (!waits)
        return true;

    /* Released programs that pass --wait to save or diff must not wait for the table. */
    struct wait_limit wait_limit = {flags[FLAG_SETTLED], clock_monotonic(), timeout_s};
    bool needed = invocation->table == TABLE_NEEDED;
    bool ok =
        (needed || await_profile(&invocation->source, &wait_limit, error)) &&
        (needed ? await_table(&invocation->source, invocation->source.kind, &wait_limit, error)
                : invocation->table != TABLE_COVERED || !wait_limit.settled ||
                      await_tables(&invocation->source, &wait_limit, error));
    terminal_show_status("");
    return ok;
}

struct profile *command_profile_to_keep(struct invocation *invocation, probed_error *error)
{
    struct profile *profile = source_profile(&invocation->source, error);

    if (!profile || invocation->source.saved)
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

bool command_forms_to_keep(struct invocation *invocation, const struct form_table **forms,
                           probed_error *error)
{
    struct source *source = &invocation->source;

    if (!source_optional_forms(source, forms, error))
        return false;
    if (!source->saved && (*forms ? !form_table_info(*forms)->settled
                                  : !source->forms.table && error->code == PROBED_ERROR_NOT_READY))
        fprintf(stderr, "probectl: note: the instruction table is %s; --settled waits for it\n",
                *forms ? "not settled" : "not measured yet");
    return true;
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
