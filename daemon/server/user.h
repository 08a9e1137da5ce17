/*
 * What one user takes of the daemon, over all their connections. A limit for each connection alone
 * would be no limit, since anyone can open more.
 */
#pragma once

#include <sys/types.h>

#include "lib/base/base.h"

enum { USER_CONNECTIONS_MAX = 2048 };
enum { USER_DEFERRED_MAX = 2048 };
#define USER_BUFFERS_MAX (32 * MIB)

/* After so long on one user's requests, the other users get their turn. */
enum { USER_TURN_NS = 1500000 };

struct user {
    struct user *next;
    uid_t uid;
    size_t connections;  /* open */
    size_t clients;      /* also those that have gone and are still owed an answer */
    size_t deferred;     /* answers that are owed */
    size_t buffer_bytes; /* of requests not served and replies not read */
    uint64_t spent_ns;   /* in this turn */
    struct client *first_waiting, *last_waiting; /* for a turn */
};

/* Adds the user if they are new. */
struct user *users_find(struct user **users, uid_t uid);

/* Forgets those who have no client left. */
void users_prune(struct user **users);

struct user *users_most_connected(struct user *users);
