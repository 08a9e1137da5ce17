#include "daemon/server/dispatch.h"

#include "proto/rpc.h"

void dispatch_refusal(struct client *client, const probed_error *error)
{
    rpc_write_error(&client->output, 0, error);
    client->input_ended = true;
}

void dispatch_message(struct client *client, const msgpack_object *message)
{
    struct server *server = client->server;
    double type = value_number(value_item(message, 0));
    size_t start = client->output.size;
    probed_error error;
    uint64_t id;

    /* There are none for the daemon, but Neovim's clients open with one. */
    if (type == RPC_NOTIFICATION && value_count(message) == 3)
        return;
    if (type != RPC_REQUEST || !value_uint(value_item(message, 1), &id) || id > UINT32_MAX) {
        error_set(&error, PROBED_ERROR_BAD_PARAMS,
                  "not a MessagePack-RPC request: expected [0, id, method, params]");
        dispatch_refusal(client, &error);
        return;
    }

    struct call call = {.client = client,
                        .id = (uint32_t)id,
                        .peer = &client->peer,
                        .method = value_item(message, 2),
                        .params = value_item(message, 3),
                        .result = &client->output};
    rpc_begin_result(&client->output, call.id);
    bool ok = value_count(message) == 4 && value_is(call.params, MSGPACK_OBJECT_ARRAY)
                  ? server->on_call(server->context, &call, &error)
                  : FAIL(&error, PROBED_ERROR_BAD_PARAMS,
                         "a request is [0, id, method, params], and params is an array");
    if (!ok || call.deferred)
        client->output.size = start;
    if (!ok)
        rpc_write_error(&client->output, call.id, &error);
}
