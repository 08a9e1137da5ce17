/* The machine's GPUs, each once, from what the APIs and the system say of them. Pure. */
#pragma once

#include "lib/probes/gpu/api.h"

enum { VIEWS_MAX = 4 };

struct gpu {
    struct gpu_identity identity;
    struct view {
        size_t api, index;
        struct gpu_identity identity;
    } views[VIEWS_MAX]; /* best first; none for a GPU that is left alone */
    size_t view_count;
};

struct roster {
    struct gpu gpus[GPUS_MAX];
    size_t count;
};

/* Add the best API's devices first. Beyond GPUS_MAX they are left out. */
void roster_add(struct roster *roster, struct view view);
void roster_add_sleeper(struct roster *roster, const struct gpu_identity *identity);

/* The GPU at a bus address, or NULL. */
struct gpu *roster_find(struct roster *roster, const char *bus);

/* Discrete, integrated, software; then by bus address; then as added. */
void roster_sort(struct roster *roster);
