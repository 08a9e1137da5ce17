/* The buffers of a client's replies, and sending them. Private to the server. */
#pragma once

#include "daemon/server/client.h"

/* Lends it the server's spare buffer, unless it has one. */
void output_borrow(struct client *client);

/* Sends at once what it can, and the rest in the background. False if the client has gone. */
bool output_flush(struct client *client, uv_write_cb on_written);
