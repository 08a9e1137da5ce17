#include "lib/host/kinds.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/base/text.h"

/* A kind while it is gathered: the best that any of its cores claims. */
struct group {
    struct core_report best;
    struct core_kind kind;
};

bool cores_add(struct cores *cores, unsigned cpu)
{
    unsigned *cpus = realloc(cores->cpus, (cores->count + 1) * sizeof *cpus);

    if (!cpus)
        return false;
    cpus[cores->count++] = cpu;
    cores->cpus = cpus;
    return true;
}

/* What one of them does not report is no difference. */
static bool agree(uint64_t a, uint64_t b)
{
    return a == 0 || b == 0 || a == b;
}

static bool belongs(const struct group *group, const struct core_report *core)
{
    const struct design *design = &group->best.design;
    const struct cache *caches = group->kind.caches;

    return agree(design->id, core->design.id) &&
           (!*design->type || !*core->design.type || text_equal(design->type, core->design.type)) &&
           agree(caches[CACHE_L1D].size_bytes, core->caches[CACHE_L1D].size_bytes) &&
           agree(caches[CACHE_L2].size_bytes, core->caches[CACHE_L2].size_bytes);
}

/* A thread may run on any of the cores, so it can count only on the smallest, shared by the most.
 */
static void add_cache(struct cache *kept, const struct cache *seen)
{
    uint64_t largest_bytes = kept->largest_bytes;

    if (seen->size_bytes > 0 &&
        (kept->size_bytes == 0 || seen->size_bytes < kept->size_bytes ||
         (seen->size_bytes == kept->size_bytes && seen->cores > kept->cores)))
        *kept = *seen;
    kept->largest_bytes = seen->size_bytes > largest_bytes ? seen->size_bytes : largest_bytes;
}

static bool add_core(struct group *group, const struct core_report *core)
{
    struct core_report *best = &group->best;
    struct core_kind *kind = &group->kind;

    if (kind->cores.count == 0) {
        *best = *core;
        kind->lacks_siblings = true;
    }
    if (best->design.id == 0 && !*best->design.type)
        best->design = core->design;
    best->capacity = fmax(best->capacity, core->capacity);
    best->efficiency = core->efficiency > best->efficiency ? core->efficiency : best->efficiency;
    kind->max_ghz = fmax(kind->max_ghz, core->max_ghz);
    kind->threads += core->threads;
    kind->lacks_siblings &= core->lacks_siblings;
    for (size_t level = 0; level < CACHE_LEVELS; level++)
        add_cache(&kind->caches[level], &core->caches[level]);
    text_copy(kind->type, sizeof kind->type, best->design.type);
    text_copy(kind->model, sizeof kind->model, best->model ? best->model : "");
    text_format(kind->design, sizeof kind->design, "%s:%" PRIx64 ":%" PRIu64 ":%" PRIu64,
                kind->type, best->design.id, kind->caches[CACHE_L1D].size_bytes,
                kind->caches[CACHE_L2].size_bytes);
    return cores_add(&kind->cores, core->cpu);
}

enum { EVIDENCE_COUNT = 7 };

/* Of speed, the surest first. 0 is unknown. */
static void list_evidence(const struct group *group, double evidence[EVIDENCE_COUNT])
{
    const struct core_kind *kind = &group->kind;

    evidence[0] = group->best.design.rank;
    evidence[1] = text_equal(kind->type, "IntelCore") ? 2 : text_equal(kind->type, "IntelAtom");
    evidence[2] = group->best.capacity;
    evidence[3] = group->best.efficiency + 1;
    evidence[4] = kind->max_ghz;
    evidence[5] = (double)kind->caches[CACHE_L1D].size_bytes;
    evidence[6] = (double)kind->caches[CACHE_L2].size_bytes;
}

static int fastest_first(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    double ours[EVIDENCE_COUNT], theirs[EVIDENCE_COUNT];

    list_evidence(first, ours);
    list_evidence(second, theirs);
    for (size_t i = 0; i < EVIDENCE_COUNT; i++)
        if (ours[i] > 0 && theirs[i] > 0 && ours[i] != theirs[i])
            return ours[i] > theirs[i] ? -1 : 1;
    return first->best.cpu < second->best.cpu ? -1 : 1;
}

bool kinds_sort(const struct core_report *cores, size_t count, struct topology *topology)
{
    struct group groups[KINDS_MAX] = {0};
    size_t used = 0;
    bool ok = true;

    for (const struct core_report *core = cores; ok && core < cores + count; core++) {
        size_t index = 0;

        /* The last kind also takes any for which there is no room. */
        while (index < used && index + 1 < KINDS_MAX && !belongs(&groups[index], core))
            index++;
        used = size_max(used, index + 1);
        ok = add_core(&groups[index], core);
    }
    if (ok)
        qsort(groups, used, sizeof *groups, fastest_first);
    topology->kind_count = used;
    for (size_t rank = 0; rank < used; rank++) {
        const struct cores *members = &groups[rank].kind.cores;

        topology->kinds[rank] = groups[rank].kind;
        topology->kinds[rank].cores.kind_rank = rank;
        for (size_t i = 0; ok && i < members->count; i++)
            ok = cores_add(&topology->all, members->cpus[i]);
    }
    return ok;
}
