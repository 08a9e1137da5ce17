#include "lib/base/text.h"
#include "lib/probes/memory/chase.h"
#include "lib/probes/memory/curve.h"
#include "lib/probes/memory/parts.h"

static const double CLOCK_BUDGET_NS = 1e6;

/* Enough to fetch each line from memory twice, after a move to another core. */
static const double WARM_NS_PER_BYTE = 1;

static size_t plateau_in(const struct measuring_context *measuring, const struct arena *arena,
                         enum cache_level level)
{
    size_t size = curve_plateau(measuring->kind->caches, level);

    return size <= arena->size / CACHE_LEVELS ? size : 0;
}

void caches_measure_private(struct measuring_context *measuring, const struct arena *arena)
{
    struct subject subjects[CACHE_L3];
    struct chase chases[CACHE_L3];
    char keys[CACHE_L3][KEY_SIZE];
    char *base = arena->base;
    size_t count = 0;

    for (enum cache_level level = 0; level < CACHE_L3; level++) {
        size_t size = plateau_in(measuring, arena, level);

        text_format(keys[count], KEY_SIZE, "%s.%s.latency", measuring->device, cache_names[level]);
        if (size == 0 || !measuring_wants(measuring, keys[count]))
            continue;
        subjects[count] =
            (struct subject){.key = keys[count],
                             .readings.precision = level > 0 ? PRECISION_COARSE : PRECISION_FINE,
                             .kernel = chase_prepare(&chases[count], base, size,
                                                     measuring->kind->caches[CACHE_L1D].line_bytes),
                             .warm_ns = WARM_NS_PER_BYTE * (double)size};
        base += size;
        count++;
    }
    measuring_settle(measuring, subjects, count);
    for (size_t i = 0; i < count; i++) {
        struct estimate cycles;

        if (measuring_take_cost(measuring, &subjects[i], &cycles))
            probe_put(measuring->probe, cycles, "%s", keys[i]);
    }
}

static void measure_curve(struct measuring_context *measuring, const struct arena *arena,
                          struct curve *curve)
{
    size_t top = arena_size_for_one_core(arena, measuring->kind);
    char key[KEY_SIZE];

    for (size_t size = curve_next_size(0); size <= top && curve->count < CURVE_POINTS_MAX;
         size = curve_next_size(size)) {
        text_format(key, sizeof key, "%s.curve.%zu.bandwidth", measuring->device, size);
        memory_put_bandwidth(measuring, STREAM_READ, arena->base, size, CARE_BRIEF, key);
        text_format(key, sizeof key, "%s.curve.%zu.latency_ns", measuring->device, size);
        curve->sizes[curve->count] = size;
        curve->costs[curve->count] = memory_put_latency(measuring, arena, size, CARE_BRIEF, key);
        curve->count += curve->costs[curve->count] > 0;
    }
}

/* A shared cache has its own clock, so its latency in our cycles is a live figure. */
static void put_shared_cycles(struct measuring_context *measuring, const struct figure *load_ns)
{
    struct estimate cycle_ns;

    if (load_ns && measuring_time_shared(measuring, measuring->sampler.chain, 0, CLOCK_BUDGET_NS,
                                         NULL, &cycle_ns)) {
        struct estimate ns = {load_ns->value, load_ns->error, load_ns->noisy};

        probe_put(measuring->probe, estimate_scaled(ns, 1 / cycle_ns.value), "%s.l3.latency",
                  measuring->device);
    }
}

/* Other tenants may empty a shared cache for a while, and it then shows the latency of memory. */
static void measure_shared_latency(struct measuring_context *measuring, const struct arena *arena,
                                   const struct curve *curve, size_t size)
{
    enum { TRIES = 3 };
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.l3.latency_ns", measuring->device);

    double ns = memory_put_latency(measuring, arena, size, CARE_LONG, key);
    for (int tries = 1; tries < TRIES && curve_contradicts(curve, size, ns); tries++)
        ns = memory_put_latency(measuring, arena, size, CARE_LONG, key);

    struct figure *load_ns = draft_figure(&measuring->probe->report, key);
    if (load_ns)
        load_ns->noisy |= curve_contradicts(curve, size, load_ns->value);
    put_shared_cycles(measuring, load_ns);
}

static void measure_shared(struct measuring_context *measuring, const struct arena *arena,
                           const struct curve *curve, size_t size)
{
    const struct cores *cores = &measuring->kind->cores;
    size_t each = size_min(size, arena->size / probe_team_size(measuring->probe, cores));
    char key[KEY_SIZE];

    measure_shared_latency(measuring, arena, curve, size);
    text_format(key, sizeof key, "%s.l3.read.bandwidth_all", measuring->device);
    memory_put_bandwidth_all(measuring, cores, STREAM_READ, arena->base, each, key);
}

static void measure_level(struct measuring_context *measuring, const struct arena *arena,
                          const struct curve *curve, enum cache_level level)
{
    const struct cache *caches = measuring->kind->caches;
    size_t size = plateau_in(measuring, arena, level);
    size_t usable = curve_usable(curve, caches, level);
    char prefix[KEY_SIZE];
    char key[KEY_SIZE];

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
    text_format(key, sizeof key, "%s.read.bandwidth", prefix);
    memory_put_bandwidth(measuring, STREAM_READ, arena->base, size, CARE_LONG, key);
    if (level == CACHE_L3)
        measure_shared(measuring, arena, curve, size);
}

bool caches_measure(struct measuring_context *measuring, const struct arena *arena)
{
    struct curve curve = {0};

    measure_curve(measuring, arena, &curve);
    for (enum cache_level level = 0; level < CACHE_LEVELS; level++)
        measure_level(measuring, arena, &curve, level);
    return curve_reaches_memory(&curve, measuring->kind->caches);
}
