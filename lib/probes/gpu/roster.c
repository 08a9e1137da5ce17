#include "lib/probes/gpu/roster.h"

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

void roster_add(struct roster *roster, struct view view)
{
    size_t index = 0;

    while (index < roster->count && !is_same(&roster->gpus[index], &view))
        index++;
    if (index == GPUS_MAX)
        return;
    struct gpu *gpu = &roster->gpus[index];
    if (index == roster->count) {
        *gpu = (struct gpu){.identity = view.identity};
        roster->count++;
    }
    if (!*gpu->identity.bus)
        text_copy(gpu->identity.bus, sizeof gpu->identity.bus, view.identity.bus);
    if (gpu->view_count < VIEWS_MAX)
        gpu->views[gpu->view_count++] = view;
}

struct gpu *roster_find(struct roster *roster, const char *bus)
{
    for (size_t i = 0; i < roster->count; i++)
        if (text_equal(roster->gpus[i].identity.bus, bus))
            return &roster->gpus[i];
    return NULL;
}

void roster_add_sleeper(struct roster *roster, const struct gpu_identity *identity)
{
    struct gpu *seen = roster_find(roster, identity->bus);

    if (seen)
        seen->view_count = 0;
    else if (roster->count < GPUS_MAX)
        roster->gpus[roster->count++] = (struct gpu){.identity = *identity};
}

static bool goes_before(const struct gpu_identity *a, const struct gpu_identity *b)
{
    return a->kind != b->kind ? a->kind < b->kind : strcmp(a->bus, b->bus) < 0;
}

void roster_sort(struct roster *roster)
{
    /* By insertion, since qsort() may reorder equals. */
    for (size_t next = 1; next < roster->count; next++) {
        struct gpu gpu = roster->gpus[next];
        size_t place = next;

        for (; place > 0 && goes_before(&gpu.identity, &roster->gpus[place - 1].identity); place--)
            roster->gpus[place] = roster->gpus[place - 1];
        roster->gpus[place] = gpu;
    }
}
