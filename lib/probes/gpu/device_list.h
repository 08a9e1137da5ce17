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

struct device_list {
    struct gpu gpus[GPUS_MAX];
    size_t count;
};

/* Add the best API's devices first. Beyond GPUS_MAX they are left out. */
void device_list_add(struct device_list *devices, struct view view);
void device_list_add_sleeper(struct device_list *devices, const struct gpu_identity *identity);

/* The GPU at a bus address, or NULL. */
struct gpu *device_list_find(struct device_list *devices, const char *bus);

/* Discrete, integrated, software; then by bus address; then as added. */
void device_list_sort(struct device_list *devices);
