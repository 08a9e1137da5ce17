/* Which loads read what a store has just written, and which accesses are not aligned. */
#include <stdlib.h>

#include "lib/predict/stages.h"

enum {
    RECENT_STORES = 64, /* an older one has long reached the cache */
    BANK_BYTES = 32,    /* some caches serve no wider piece at once */
    LINES_SAMPLED = 16,
};

static bool overlap(int64_t offset, const struct access *store, const struct access *load)
{
    return offset < (int64_t)store->bytes && offset > -(int64_t)load->bytes;
}

/* The fewest repetitions, from `least`, since the store wrote any of the load's bytes; or -1. */
static int64_t find_distance(const struct access *store, const struct access *load, int64_t least)
{
    int64_t offset = (int64_t)(load->address - store->address);
    int64_t stride = store->stride;

    if (offset > INT32_MAX || offset < INT32_MIN)
        return -1;
    if (!store->regular || !load->regular || stride != load->stride || llabs(stride) > INT32_MAX)
        return least == 0 && overlap(offset, store, load) ? 0 : -1;

    int64_t gap = stride > 0 ? -offset - load->bytes : offset - store->bytes;
    int64_t distance = stride == 0 || gap < 0 ? 0 : gap / llabs(stride) + 1;
    distance = distance < least ? least : distance;
    return overlap(offset + distance * stride, store, load) ? distance : -1;
}

static enum forwarding classify(const struct access *store, const struct access *load,
                                int64_t distance)
{
    int64_t moved = distance * store->stride;
    int64_t offset = (int64_t)(load->address - store->address) + moved;

    if (offset < 0 || offset + load->bytes > store->bytes)
        return FORWARDING_FAILS;
    if (load->bytes < store->bytes)
        return FORWARDING_PART;
    return moved == 0 && load->base == store->base ? FORWARDING_WHOLE : FORWARDING_MOVED;
}

/* `stores` lists the steps that store, and the first `earlier` come before the load. */
static void find_store(struct step *steps, size_t index, const uint16_t *stores, size_t count,
                       size_t earlier)
{
    const struct access *load = &steps[index].traced->load;
    int64_t youngest = RECENT_STORES;

    for (size_t i = 0; i < count; i++) {
        const struct access *store = &steps[stores[i]].traced->store;
        int64_t distance =
            store->array == load->array ? find_distance(store, load, i >= earlier) : -1;
        int64_t age = distance * (int64_t)count + (int64_t)earlier - (int64_t)i - 1;

        if (distance < 0 || age >= youngest)
            continue;
        youngest = age;
        steps[index].forwarding = classify(store, load, distance);
        steps[index].store = stores[i];
        steps[index].store_distance = (uint16_t)distance;
    }
}

/* The share of repetitions in which it crosses a multiple of that power of two. */
static float share_across(const struct access *access, unsigned boundary)
{
    unsigned step = 1U << __builtin_ctzll((uint64_t)access->stride | boundary);
    unsigned first = access->address % step;

    if (!access->regular || access->bytes > boundary)
        return 0;
    unsigned crossing = (first + access->bytes - 1) / step;
    return (float)(crossing * step) / (float)boundary;
}

static float share_on_new_line(const struct access *store, const struct access *before, bool wraps)
{
    unsigned count = 0;

    if (!store->regular || !before->regular || store->array != before->array)
        return 1;
    for (size_t i = 1; i <= LINES_SAMPLED; i++)
        count +=
            access_address(store, i) / LINE_BYTES != access_address(before, i - wraps) / LINE_BYTES;
    return (float)count / LINES_SAMPLED;
}

static void count_load(float *demands, const struct step *step)
{
    demands[DEMAND_LOADS_ACROSS_LINES] += share_across(&step->traced->load, LINE_BYTES);
    demands[DEMAND_UNALIGNED_LOADS] += share_across(&step->traced->load, BANK_BYTES);
    if (step->forwarding == FORWARDING_FAILS)
        demands[DEMAND_FAILED_FORWARDS]++;
    else if (step->forwarding && step_may_be_renamed(step))
        demands[DEMAND_RENAMED]++;
    else if (step->forwarding)
        demands[step->instruction->vector_bytes ? DEMAND_FORWARDED_VECTORS : DEMAND_FORWARDED]++;
}

bool stage_memory(struct analysis *analysis)
{
    struct step *steps = analysis->steps;
    float *demands = analysis->demands;
    uint16_t stores[BLOCK_INSTRUCTIONS_MAX];
    size_t count = 0;

    for (size_t i = 0; i < analysis->step_count; i++)
        if (steps[i].stores && !steps[i].instruction->repeats)
            stores[count++] = (uint16_t)i;
    for (size_t i = 0, earlier = 0; i < analysis->step_count; i++) {
        if (steps[i].loads && !steps[i].instruction->repeats) {
            find_store(steps, i, stores, count, earlier);
            count_load(demands, &steps[i]);
        }
        earlier += earlier < count && stores[earlier] == i;
    }
    for (size_t i = 0; i < count; i++) {
        const struct access *store = &steps[stores[i]].traced->store;

        demands[DEMAND_STORES_ACROSS_LINES] += share_across(store, LINE_BYTES);
        demands[DEMAND_UNALIGNED_STORES] += share_across(store, BANK_BYTES);
        demands[DEMAND_NEW_LINE_STORES] +=
            share_on_new_line(store, &steps[stores[(i + count - 1) % count]].traced->store, i == 0);
    }
    return true;
}
