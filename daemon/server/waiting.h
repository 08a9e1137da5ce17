/* Each user's queue of clients that wait for a turn. Private to the server. */
#pragma once

#include "daemon/server/client.h"

void waiting_add(struct client *client);
void waiting_remove(struct client *client);
