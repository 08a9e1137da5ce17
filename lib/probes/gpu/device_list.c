#include "lib/probes/gpu/device_list.h"

#include <string.h>

#include "lib/base/text.h"

static bool is_seen_through(const struct gpu *gpu, size_t api)
{
    for (size_t i = 0; i < gpu->view_count; i++)
        if (gpu->views[i].api == api)
            return true;
    return false;
}

/* Without two addresses to compare, like is paired with like: counting one GPU twice is worse. */
static bool is_same(const struct gpu *gpu, const struct view *view)
{
    const struct gpu_identity *a = &gpu->identity;
    const struct gpu_identity *b = &view->identity;

    if (*a->bus && *b->bus)
        return text_equal(a->bus, b->bus);
    if (is_seen_through(gpu, view->api))
        return false;
    return text_equal(a->name, b->name) ||
           (a->vendor && a->vendor == b->vendor && a->kind == b->kind && a->kind != GPU_SOFTWARE);
}

void device_list_add(struct device_list *devices, struct view view)
{
    size_t index = 0;

    while (index < devices->count && !is_same(&devices->gpus[index], &view))
        index++;
    if (index == GPUS_MAX)
        return;
    struct gpu *gpu = &devices->gpus[index];
    if (index == devices->count) {
        *gpu = (struct gpu){.identity = view.identity};
        devices->count++;
    }
    if (!*gpu->identity.bus)
        text_copy(gpu->identity.bus, sizeof gpu->identity.bus, view.identity.bus);
    if (gpu->view_count < VIEWS_MAX)
        gpu->views[gpu->view_count++] = view;
}

struct gpu *device_list_find(struct device_list *devices, const char *bus)
{
    for (size_t i = 0; i < devices->count; i++)
        if (text_equal(devices->gpus[i].identity.bus, bus))
            return &devices->gpus[i];
    return NULL;
}

void device_list_add_sleeper(struct device_list *devices, const struct gpu_identity *identity)
{
    struct gpu *seen = device_list_find(devices, identity->bus);

    if (seen)
        seen->view_count = 0;
    else if (devices->count < GPUS_MAX)
        devices->gpus[devices->count++] = (struct gpu){.identity = *identity};
}

static bool goes_before(const struct gpu_identity *a, const struct gpu_identity *b)
{
    return a->kind != b->kind ? a->kind < b->kind : strcmp(a->bus, b->bus) < 0;
}

void device_list_sort(struct device_list *devices)
{
    /* By insertion, since qsort() may reorder equals. */
    for (size_t next = 1; next < devices->count; next++) {
        struct gpu gpu = devices->gpus[next];
        size_t place = next;

        for (; place > 0 && goes_before(&gpu.identity, &devices->gpus[place - 1].identity); place--)
            devices->gpus[place] = devices->gpus[place - 1];
        devices->gpus[place] = gpu;
    }
}
