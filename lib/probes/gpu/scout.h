/*
 * A scout is the process in which a driver is loaded: this same program, started afresh, since
 * drivers do not survive fork(). It lists an API's devices or measures one, and may die or hang at
 * any point. It reads one order from its channel, and writes news to it.
 */
#pragma once

#include <sys/types.h>

#include "lib/probes/gpu/api.h"
#include "lib/profile/table.h"
#include "lib/timing/estimate.h"

#define SCOUT_ARGUMENT "gpu-scout"
enum { SCOUT_CHANNEL_FD = 3 };

struct order {
    pid_t parent;
    size_t api; /* in gpu_apis */
    struct gpu_vendors sleeping;
    bool measure; /* or else list */
    size_t device, first_task;
    struct gpu_identity identity; /* of that device, when it was listed */
    uint64_t host_free_bytes;
};

struct news {
    enum {
        NEWS_DEVICE, /* identity */
        NEWS_TASK,   /* task, key: it has begun */
        NEWS_FIGURE, /* key, estimate; text names the instruction, if any */
        NEWS_GAP,    /* key, code, text */
        NEWS_DONE,   /* the last */
        NEWS_END,    /* code, text: the last, and the task or order could not be done */
    } kind;
    struct gpu_identity identity;
    size_t task;
    char key[KEY_SIZE];
    struct estimate estimate;
    enum gap_code code;
    bool full; /* the trouble was a lack of memory */
    char text[MESSAGE_SIZE];
};

/* The scout's side: carries out its order, and ends the process. */
_Noreturn void scout_main(void);

struct scout {
    pid_t pid; /* 0 if it could not be started */
    int channel;
    int start_errno;
};

void scout_start(struct scout *scout, const char *program, struct order order);

/* Whatever happens becomes news. After the last, the scout has been stopped. */
struct news scout_listen(struct scout *scout, double deadline_s);
