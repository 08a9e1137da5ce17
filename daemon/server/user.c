#include "daemon/server/user.h"

#include <stdlib.h>

#include "daemon/log.h"

struct user *users_find(struct user **users, uid_t uid)
{
    while (*users && (*users)->uid != uid)
        users = &(*users)->next;
    if (!*users) {
        *users = allocate(sizeof **users);
        (*users)->uid = uid;
    }
    return *users;
}

void users_prune(struct user **users)
{
    while (*users) {
        struct user *user = *users;

        if (user->clients > 0) {
            users = &user->next;
        } else {
            *users = user->next;
            free(user);
        }
    }
}

struct user *users_most_connected(struct user *users)
{
    struct user *most = users;

    for (struct user *user = users; user; user = user->next)
        if (user->connections > most->connections)
            most = user;
    return most;
}
