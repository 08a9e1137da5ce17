#include "lib/run/footprint.h"

#include <stdlib.h>

/* Two thirds of the smallest L1 and TLB of current cores, and all but one of that L1's ways. */
enum { LINES_MAX = 340, PAGES_MAX = 42, SETS = PAGE_BYTES / LINE_BYTES, WAYS_MAX = 7 };

/* How far stores may lag behind loads: a store queue's worth of vectors. */
enum { STORE_LAG_BYTES = 1536 };

enum { SLOTS = 1024 };

struct set {
    uint64_t members[SLOTS]; /* each plus 1 */
    size_t count;
};

struct footprint {
    struct set lines, pages;
    uint8_t ways[SETS];
};

static bool is_new(struct set *set, uint64_t member)
{
    size_t slot = member * UINT64_C(0x9e3779b97f4a7c15) >> 54;

    while (set->members[slot] && set->members[slot] != member + 1)
        slot = (slot + 1) % SLOTS;
    if (set->members[slot])
        return false;
    set->members[slot] = member + 1;
    set->count++;
    return true;
}

static bool fits(struct footprint *footprint, const struct access *access, size_t repetition)
{
    uint64_t first = access_address(access, repetition);

    for (size_t i = 0; access->bytes && access->regular && i < 2; i++) {
        uint64_t line = (first + i * (access->bytes - 1)) / LINE_BYTES;

        if (!is_new(&footprint->lines, line))
            continue;
        is_new(&footprint->pages, line / SETS);
        if (++footprint->ways[line % SETS] > WAYS_MAX || footprint->lines.count > LINES_MAX ||
            footprint->pages.count > PAGES_MAX)
            return false;
    }
    return true;
}

size_t footprint_repetitions(const struct traced *traced, size_t count, size_t most)
{
    struct footprint footprint = {0};

    for (size_t repetition = 0; repetition < most; repetition++)
        for (const struct traced *each = traced; each < traced + count; each++)
            if (!fits(&footprint, &each->load, repetition) ||
                !fits(&footprint, &each->store, repetition))
                return repetition;
    return most;
}

static bool seems_to_alias(const struct access *store, const struct access *load)
{
    uint64_t ahead =
        load->stride < 0 ? load->address - store->address : store->address - load->address;
    uint64_t lag = size_min(STORE_LAG_BYTES, (size_t)llabs(load->stride) * LINE_BYTES);

    return load->bytes && load->regular && load->array != store->array &&
           (ahead + load->bytes - 1) % PAGE_BYTES < lag + load->bytes + store->bytes - 1;
}

size_t footprint_false_aliases(const struct traced *traced, size_t count)
{
    size_t pairs = 0;

    for (const struct traced *each = traced; each < traced + count; each++)
        for (size_t i = 0; each->store.bytes && each->store.regular && i < count; i++)
            pairs += seems_to_alias(&each->store, &traced[i].load);
    return pairs;
}
