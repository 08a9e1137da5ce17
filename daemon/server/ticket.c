/* What a method can ask of the server: to answer later, or to notify. */
#include "daemon/log.h"
#include "daemon/server/client.h"
#include "proto/rpc.h"

void server_subscribe(struct call *call)
{
    call->client->subscribed = true;
}

struct ticket *server_defer(struct call *call, probed_error *error)
{
    struct client *client = call->client;

    if (client->user->deferred >= USER_DEFERRED_MAX) {
        error_set(error, PROBED_ERROR_LIMIT, "a user may wait for at most %d answers",
                  USER_DEFERRED_MAX);
        return NULL;
    }
    struct ticket *ticket = allocate(sizeof *ticket);
    *ticket = (struct ticket){.client = client, .id = call->id};
    client->deferred++;
    client->user->deferred++;
    call->deferred = true;
    return ticket;
}

void server_answer(struct ticket *ticket, const struct writer *result, const probed_error *error)
{
    struct client *client = ticket->client;

    client->deferred--;
    client->user->deferred--;
    if (!client->closing) {
        if (error) {
            rpc_write_error(&client->output, ticket->id, error);
        } else {
            rpc_begin_result(&client->output, ticket->id);
            write_raw(&client->output, result->data, result->size);
            client->output.failed |= result->failed;
        }
        client_update(client);
    }
    client_free_if_unused(client);
    free(ticket);
}
