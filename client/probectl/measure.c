#include <math.h>
#include <unistd.h>

#include "client/probectl/await.h"
#include "client/probectl/command.h"
#include "client/probectl/format.h"
#include "lib/base/clock.h"
#include "lib/base/terminal.h"
#include "proto/json.h"

static const double PROGRESS_INTERVAL_S = 0.1;

/* No timeout here: the daemon holds each group to a deadline. */
static const msgpack_object *await_run(struct invocation *invocation, probed_error *error)
{
    struct connection *connection = &invocation->source.connection;
    double started_s = clock_monotonic();
    const msgpack_object *run;
    struct source onlooker;

    if (!terminal_is_capable(STDERR_FILENO) ||
        !source_open(&onlooker, NULL, invocation->flags[FLAG_RUN_DIR], 0, error))
        return connection_await(connection, INFINITY, error);
    while (!(run = connection_await(connection, clock_monotonic() + PROGRESS_INTERVAL_S, error)) &&
           error->code == PROBED_ERROR_TIMEOUT)
        await_show_progress(source_call(&onlooker, "status", NULL, SOURCE_TIMEOUT_S, error),
                            started_s);
    terminal_show_status("");
    source_close(&onlooker);
    return run;
}

bool command_measure(struct invocation *invocation, probed_error *error)
{
    struct writer params = command_words_as_params(invocation);
    bool sent = connection_send(&invocation->source.connection, "measure", &params,
                                clock_monotonic() + SOURCE_TIMEOUT_S, error);
    const msgpack_object *run = sent ? await_run(invocation, error) : NULL;

    writer_free(&params);
    if (!run)
        return false;

    double id = value_number(value_field(run, "id"));
    if (!invocation->flags[FLAG_JSON])
        printf("%s: %s in %.1f s%s\n", id > 0 ? format("run %.0f", id).chars : "instructions",
               format_field(run, "outcome").chars, value_number(value_field(run, "seconds")),
               value_true(value_field(run, "stored")) ? "" : "; served, but not stored yet");
    else if (!json_print(stdout, run, JSON_INDENTED, error))
        return false;
    return value_equals(value_field(run, "outcome"), "ok") ||
           FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s", format_field(run, "message").chars);
}
