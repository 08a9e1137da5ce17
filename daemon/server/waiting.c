#include "daemon/server/waiting.h"

void waiting_add(struct client *client)
{
    struct user *user = client->user;

    *(user->first_waiting ? &user->last_waiting->next_waiting : &user->first_waiting) = client;
    user->last_waiting = client;
    client->waiting = true;
}

void waiting_remove(struct client *client)
{
    struct user *user = client->user;
    struct client *before = NULL;

    for (struct client *at = user->first_waiting; at != client; at = at->next_waiting)
        before = at;
    *(before ? &before->next_waiting : &user->first_waiting) = client->next_waiting;
    if (user->last_waiting == client)
        user->last_waiting = before;
    client->next_waiting = NULL;
    client->waiting = false;
}
