#include "daemon/server/output.h"

/* The largest buffer for replies that is kept for the next client. Idle clients keep none. */
#define SPARE_MAX (64 * KIB)

static void return_output(struct client *client)
{
    struct writer *spare = &client->server->spare;

    if (spare->capacity > 0 || client->output.capacity > SPARE_MAX) {
        writer_free(&client->output);
        return;
    }
    *spare = (struct writer){.data = client->output.data, .capacity = client->output.capacity};
    client->output = (struct writer){0};
}

void output_borrow(struct client *client)
{
    if (client->output.capacity > 0 || client->output.failed)
        return;
    client->output = client->server->spare;
    client->server->spare = (struct writer){0};
}

bool output_flush(struct client *client, uv_write_cb on_written)
{
    uv_stream_t *stream = (uv_stream_t *)&client->pipe;
    uv_buf_t buffer = uv_buf_init(client->output.data, (unsigned)client->output.size);

    if (client->output.size == 0)
        return_output(client);
    if (client->output.size == 0 || client->sending.size > 0)
        return true;

    /* Nearly always the socket takes it all, which saves a turn of the loop. */
    int written = uv_try_write(stream, &buffer, 1);
    if (written == (int)buffer.len) {
        return_output(client);
        return true;
    }
    if (written > 0)
        buffer = uv_buf_init(buffer.base + written, (unsigned)buffer.len - (unsigned)written);
    client->sending = client->output;
    client->output = (struct writer){0};
    return (written >= 0 || written == UV_EAGAIN) &&
           uv_write(&client->write, stream, &buffer, 1, on_written) == 0;
}
