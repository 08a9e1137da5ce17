#include <math.h>

#include "client/probectl/command.h"
#include "client/probectl/format.h"
#include "proto/json.h"

bool command_measure(struct invocation *invocation, probed_error *error)
{
    struct writer params = command_words_as_params(invocation);
    /* No timeout here: the daemon holds each group to a deadline. */
    const msgpack_object *run =
        source_call(&invocation->source, "measure", &params, INFINITY, error);

    if (!run)
        return false;
    if (!invocation->flags[FLAG_JSON])
        printf("run %.0f: %s in %.1f s%s\n", value_number(value_field(run, "id")),
               format_field(run, "outcome").chars, value_number(value_field(run, "seconds")),
               value_true(value_field(run, "stored")) ? "" : "; served, but not stored yet");
    else if (!json_print(stdout, run, JSON_INDENTED, error))
        return false;
    return value_equals(value_field(run, "outcome"), "ok") ||
           FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s", format_field(run, "message").chars);
}
