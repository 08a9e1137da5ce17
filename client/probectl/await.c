#include "client/probectl/await.h"

#include "client/probectl/waiting.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "proto/form_fetch.h"

void await_show_progress(const msgpack_object *status, double started_s)
{
    const msgpack_object *table = value_field(status, "instructions");
    const msgpack_object *cause = value_item(value_field(status, "waiting"), 0);
    struct text activity = cause && !value_true(value_field(status, "measuring"))
                               ? waiting_describe(cause)
                               : format_field(status, "activity");

    if (value_true(value_field(table, "measuring")))
        activity = format("instructions: %s", format_field(table, "activity").chars);
    terminal_show_status(format("%4.1f s  %s", clock_monotonic() - started_s,
                                *activity.chars ? activity.chars : "waiting for a run")
                             .chars);
}

static bool is_exhausted(const struct wait_limit *wait_limit)
{
    return clock_monotonic() - wait_limit->started_s >= wait_limit->timeout_s;
}

/* Nothing more is measured until it has cooled, which may be never. */
static bool is_too_hot(const msgpack_object *status, probed_error *error)
{
    if (!value_equals(value_field(value_field(status, "thermal"), "state"), "critical") ||
        value_true(value_field(status, "measuring")))
        return false;
    error_set(error, PROBED_ERROR_UNAVAILABLE,
              "the chip is critically hot, so measuring has stopped; let it cool first");
    return true;
}

static bool fail_unsettled(const msgpack_object *status, const char *what, probed_error *error)
{
    const msgpack_object *cause = value_item(value_field(status, "waiting"), 0);

    return FAIL(error, PROBED_ERROR_TIMEOUT, "%s%s%s; \"probectl status\" says more", what,
                cause ? ": " : "", cause ? waiting_describe(cause).chars : "");
}

bool await_profile(struct source *source, const struct wait_limit *wait_limit, probed_error *error)
{
    const msgpack_object *status;

    if (source->saved && !source->profile)
        return true;
    while ((status = source_call(source, "status", NULL, SOURCE_TIMEOUT_S, error))) {
        bool unsettled = wait_limit->settled && !value_true(value_field(status, "settled"));
        bool busy = !source->saved && (value_true(value_field(status, "measuring")) ||
                                       !value_true(value_field(status, "ready")));

        if (!unsettled && !busy)
            return true;
        if (source->saved)
            return fail_unsettled(status, "the saved profile is not settled", error);
        if (is_too_hot(status, error))
            return false;
        if (is_exhausted(wait_limit))
            return fail_unsettled(status,
                                  format("%s after %g s",
                                         unsettled ? "not settled" : "still measuring",
                                         wait_limit->timeout_s)
                                      .chars,
                                  error);
        await_show_progress(status, wait_limit->started_s);
        source_pause();
    }
    return false;
}

static bool check_saved_table(struct source *source, probed_error *error)
{
    const struct form_table *forms;

    return source_optional_forms(source, &forms, error) &&
           (!forms || form_table_info(forms)->settled ||
            FAIL(error, PROBED_ERROR_TIMEOUT, "the saved instruction table is not settled"));
}

bool await_table(struct source *source, const char *kind, const struct wait_limit *wait_limit,
                 probed_error *error)
{
    const msgpack_object *status;

    if (source->saved)
        return !wait_limit->settled || check_saved_table(source, error);
    while ((status = source_call(source, "status", NULL, SOURCE_TIMEOUT_S, error))) {
        const msgpack_object *table = form_status_of(status, kind);
        struct text failure = format_field(table, "failure");

        if (!table || value_true(value_field(table, "settled")) ||
            (!wait_limit->settled && value_true(value_field(table, "ready"))))
            return true;
        if (*failure.chars)
            return FAIL(error, PROBED_ERROR_UNAVAILABLE, "cannot measure the instruction table: %s",
                        failure.chars);
        if (is_too_hot(status, error))
            return false;
        if (is_exhausted(wait_limit))
            return FAIL(error, PROBED_ERROR_TIMEOUT, "the instruction table is not %s after %g s",
                        wait_limit->settled ? "settled" : "complete", wait_limit->timeout_s);
        await_show_progress(status, wait_limit->started_s);
        source_pause();
    }
    return false;
}

bool await_tables(struct source *source, const struct wait_limit *wait_limit, probed_error *error)
{
    char kind[DEVICE_SIZE];

    for (size_t rank = 0; rank < FORM_KINDS_MAX; rank++) {
        key_name_device(kind, FORM_FIRST_KIND, rank);
        if (!await_table(source, kind, wait_limit, error))
            return false;
    }
    return true;
}
