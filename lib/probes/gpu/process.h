/*
 * Each driver is loaded in a GPU process: this same program, started afresh, since drivers do not
 * survive fork(). It lists an API's devices or measures one, and may die or hang at any point. It
 * reads one request from its channel, and writes messages to it.
 */
#pragma once

#include "lib/host/supervisor.h"
#include "lib/probes/gpu/api.h"
#include "lib/profile/draft.h"
#include "lib/timing/estimate.h"

#define GPU_PROCESS_ARGUMENT "gpu-process"

struct gpu_request {
    pid_t parent;
    size_t api; /* in gpu_apis */
    struct gpu_vendors sleeping;
    bool measure; /* or else list */
    size_t device, first_task;
    struct gpu_identity identity; /* of that device, when it was listed */
    uint64_t host_free_bytes;
};

struct gpu_message {
    enum {
        GPU_DEVICE, /* identity */
        GPU_TASK,   /* task, key: it has begun */
        GPU_FIGURE, /* key, estimate; text names the instruction, if any */
        GPU_GAP,    /* key, code, text */
        GPU_DONE,   /* the last */
        GPU_END,    /* code, text: the last, and the task or request could not be done */
    } kind;
    struct gpu_identity identity;
    size_t task;
    char key[KEY_SIZE];
    struct estimate estimate;
    enum gap_code code;
    bool full; /* the trouble was a lack of memory */
    char text[MESSAGE_SIZE];
};

/* The child's side: carries out its request, and exits. */
_Noreturn void gpu_process_main(void);

struct gpu_process {
    struct supervised child;
    int start_errno;
};

void gpu_process_start(struct gpu_process *process, const char *program,
                       struct gpu_request request);

/* Whatever happens becomes a message. After the last, the process has been stopped. */
struct gpu_message gpu_process_receive(struct gpu_process *process, double deadline_s);
