/* Puts back what is deleted under the daemon: its directories, locks, socket and published files.
 */
#pragma once

#include "daemon/publisher.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"

struct upkeep {
    const struct options *options;
    struct listener *listener;
    struct server *server;
    struct publisher *publisher;
    void (*on_state_dir_remade)(void *context);
    void (*on_lost)(void *context, const probed_error *error); /* the daemon cannot go on */
    void *context;

    uv_timer_t timer;
    unsigned failures; /* in a row */
    bool started;
};

void upkeep_start(struct upkeep *upkeep, uv_loop_t *loop);

/* Harmless on one that never started. */
void upkeep_close(struct upkeep *upkeep);
