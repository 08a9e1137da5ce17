#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "client/probectl/command.h"
#include "client/probectl/format.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "proto/json.h"

static bool print_change(const msgpack_object *change, struct text *fingerprint,
                         probed_error *error)
{
    struct text next = format_field(change, "fingerprint");

    printf("%s  generation %.0f  fingerprint %s%s\n", format_local_time(clock_wall()).chars,
           value_number(value_field(change, "generation")), next.chars,
           *fingerprint->chars && !text_equal(next.chars, fingerprint->chars) ? "  (changed)" : "");
    *fingerprint = next;
    return fflush(stdout) == 0 || FAIL_ERRNO(error, "cannot write the output");
}

/* The next profile may be a day away, and `watch | head -1` should not take so long. */
static const msgpack_object *await_message(struct connection *connection, probed_error *error)
{
    struct pollfd ends[] = {{.fd = connection->fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    const msgpack_object *message;

    while (!(message = connection_receive(connection, 0, error)) &&
           error->code == PROBED_ERROR_TIMEOUT) {
        if (poll(ends, COUNT(ends), -1) > 0 && ends[1].revents & (POLLERR | POLLHUP)) {
            raise(SIGPIPE);
            error_set(error, PROBED_ERROR_SYSTEM, "nothing reads the output any more");
            break;
        }
        if (ends[1].revents & POLLNVAL) /* macOS cannot poll a terminal */
            ends[1].fd = -1;
    }
    return message;
}

/* Starts with the current profile, and ends only with an error. */
bool command_watch(struct invocation *invocation, probed_error *error)
{
    const msgpack_object *message =
        source_call(&invocation->source, "subscribe", NULL, SOURCE_TIMEOUT_S, error);
    struct text fingerprint = {""};

    for (const msgpack_object *change = message; message; change = connection_change(message)) {
        if (change &&
            !(invocation->flags[FLAG_JSON] ? json_print(stdout, change, JSON_ONE_LINE, error)
                                           : print_change(change, &fingerprint, error)))
            break;
        message = await_message(&invocation->source.connection, error);
    }
    return false;
}
