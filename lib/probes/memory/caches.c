#include "lib/base/text.h"
#include "lib/probes/memory/chase.h"
#include "lib/probes/memory/parts.h"

static const double CLOCK_BUDGET_NS = 1e6;

/* A lap or two of lines that are in L2, so that they are placed as the chase itself leaves them. */
static const double WARM_NS_PER_BYTE = 0.15;

static size_t plateau_in(const struct measuring_context *measuring, const struct arena *arena,
                         enum cache_level level)
{
    size_t size = curve_plateau(measuring->kind->caches, level);

    return size <= arena->size / CACHE_LEVELS ? size : 0;
}

/* At about one place in a thousand, the lines evict each other and add a third to the latency. */
static struct kernel prepare_at_best_place(struct measuring_context *measuring, struct chase *chase,
                                           char *base, size_t room, size_t size)
{
    enum { PLACES = 3 };
    size_t line_bytes = measuring->kind->caches[CACHE_L1D].line_bytes;
    double least_ns = INFINITY;
    char *best = base;

    for (size_t i = 0; i < size_min(PLACES, room / size); i++) {
        struct kernel kernel = chase_prepare(chase, base + i * size, size, line_bytes);
        struct estimate ns;

        if (memory_time_private(measuring, kernel, NULL, &ns) && ns.value < least_ns) {
            best = base + i * size;
            least_ns = ns.value;
        }
    }
    return chase_prepare(chase, best, size, line_bytes);
}

void caches_measure_private(struct measuring_context *measuring, const struct arena *arena)
{
    struct subject subjects[CACHE_L3];
    struct chase chases[CACHE_L3];
    char keys[CACHE_L3][KEY_SIZE];
    size_t room = arena->size / COUNT(subjects);
    size_t count = 0;

    for (enum cache_level level = 0; level < CACHE_L3; level++) {
        size_t size = plateau_in(measuring, arena, level);

        text_format(keys[count], KEY_SIZE, "%s.%s.latency", measuring->device, cache_names[level]);
        if (size == 0 || !measuring_wants(measuring, keys[count]))
            continue;
        subjects[count] =
            (struct subject){.key = keys[count],
                             .readings.precision = level > 0 ? PRECISION_COARSE : PRECISION_FINE,
                             .kernel = prepare_at_best_place(
                                 measuring, &chases[count], arena->base + level * room, room, size),
                             .warm_ns = WARM_NS_PER_BYTE * (double)size,
                             .fill = chase_warm};
        count++;
    }
    measuring_settle(measuring, subjects, count);
    for (size_t i = 0; i < count; i++) {
        struct estimate cycles;

        if (measuring_take_cost(measuring, &subjects[i], &cycles))
            probe_put(measuring->probe, cycles, "%s", keys[i]);
    }
}

static bool is_private(const struct measuring_context *measuring, size_t size)
{
    const struct cache *caches = measuring->kind->caches;

    return size <= size_max(caches[CACHE_L1D].size_bytes, caches[CACHE_L2].size_bytes);
}

/* Returns the least latency so far, or 0. */
static double time_point(struct measuring_context *measuring, const struct arena *arena,
                         size_t size)
{
    enum care care = is_private(measuring, size) ? CARE_PRIVATE : CARE_BRIEF;
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.curve.%zu.bandwidth", measuring->device, size);
    memory_put_bandwidth(measuring, STREAM_READ, arena->base, size, care, key);
    text_format(key, sizeof key, "%s.curve.%zu.latency_ns", measuring->device, size);
    return memory_put_latency(measuring, arena, size, care, key);
}

void caches_measure_curve(struct measuring_context *measuring, const struct arena *arena,
                          struct curve *curve)
{
    size_t top = arena_size_for_one_core(arena, measuring->kind);

    for (size_t size = curve_next_size(0); size <= top && curve->count < CURVE_POINTS_MAX;
         size = curve_next_size(size)) {
        curve->sizes[curve->count] = size;
        curve->costs[curve->count] = time_point(measuring, arena, size);
        curve->count += curve->costs[curve->count] > 0;
    }
}

static void time_level(struct measuring_context *measuring, const struct arena *arena,
                       enum cache_level level)
{
    const struct cores *cores = &measuring->kind->cores;
    size_t size = plateau_in(measuring, arena, level);
    size_t each = size_min(size, arena->size / probe_team_size(measuring->probe, cores));
    char key[KEY_SIZE];

    if (size == 0)
        return;
    text_format(key, sizeof key, "%s.%s.read.bandwidth", measuring->device, cache_names[level]);
    memory_put_bandwidth(measuring, STREAM_READ, arena->base, size,
                         level == CACHE_L3 ? CARE_LONG : CARE_PRIVATE, key);
    if (level != CACHE_L3)
        return;
    text_append(key, sizeof key, "_all");
    memory_put_bandwidth_all(measuring, cores, STREAM_READ, arena->base, each, key);
    text_format(key, sizeof key, "%s.l3.latency_ns", measuring->device);
    memory_put_latency(measuring, arena, size, CARE_LONG, key);
}

/* The private levels are looked at after every point, on each core in turn, to meet an idle one. */
void caches_time_spell(struct measuring_context *measuring, const struct arena *arena,
                       struct curve *curve)
{
    for (size_t i = 0; i < curve->count && is_private(measuring, curve->sizes[i]); i++) {
        sampler_move(&measuring->sampler);

        double ns = time_point(measuring, arena, curve->sizes[i]);
        curve->costs[i] = ns > 0 ? ns : curve->costs[i];
        time_level(measuring, arena, CACHE_L1D);
        time_level(measuring, arena, CACHE_L2);
    }
    time_level(measuring, arena, CACHE_L3);
}

static void conclude_shared(struct measuring_context *measuring, const struct curve *curve,
                            size_t size)
{
    struct figure *load_ns =
        draft_find(&measuring->probe->report, "%s.l3.latency_ns", measuring->device);
    struct estimate cycle_ns;

    if (!load_ns)
        return;

    /* Other tenants may empty a shared cache for a while, and it then shows memory's latency. */
    load_ns->noisy |= curve_contradicts(curve, size, load_ns->value);

    /* A shared cache has its own clock, so its latency in our cycles is a live figure. */
    struct estimate ns = {load_ns->value, load_ns->error, load_ns->noisy};
    if (measuring_time_shared(measuring, measuring->sampler.chain, 0, CLOCK_BUDGET_NS, NULL,
                              &cycle_ns))
        probe_put(measuring->probe, estimate_scaled(ns, 1 / cycle_ns.value), "%s.l3.latency",
                  measuring->device);
}

static void conclude_level(struct measuring_context *measuring, const struct arena *arena,
                           const struct curve *curve, enum cache_level level)
{
    const struct cache *caches = measuring->kind->caches;
    size_t size = plateau_in(measuring, arena, level);
    size_t usable = curve_usable(curve, caches, level);
    char prefix[KEY_SIZE];

    text_format(prefix, sizeof prefix, "%s.%s", measuring->device, cache_names[level]);
    if (size == 0) {
        probe_put_gap(measuring->probe, GAP_UNSUPPORTED,
                      caches[level].size_bytes ? "no working set tells it from the other levels"
                                               : "the system reports no such cache",
                      "%s", prefix);
        return;
    }
    if (usable > 0)
        probe_put(measuring->probe,
                  (struct estimate){.value = (double)usable,
                                    .error = (double)(curve_next_size(usable) - usable)},
                  "%s.usable", prefix);
    else
        probe_put_gap(measuring->probe, GAP_FAILED, "the latency curve shows no step for it",
                      "%s.usable", prefix);
    if (level == CACHE_L3)
        conclude_shared(measuring, curve, size);
}

void caches_conclude(struct measuring_context *measuring, const struct arena *arena,
                     const struct curve *curve)
{
    for (enum cache_level level = 0; level < CACHE_LEVELS; level++)
        conclude_level(measuring, arena, curve, level);
}
