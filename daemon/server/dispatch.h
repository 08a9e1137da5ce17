/* Turns one message into a call, and its outcome into a reply. Private to the server. */
#pragma once

#include "daemon/server/client.h"

void dispatch_message(struct client *client, const msgpack_object *message);

/* After a broken frame there is no finding the next, so the connection ends with the reason. */
void dispatch_refusal(struct client *client, const probed_error *error);
