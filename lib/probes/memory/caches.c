#include "lib/base/text.h"
#include "lib/probes/memory/chase.h"
#include "lib/probes/memory/curve.h"
#include "lib/probes/memory/parts.h"

static const double CLOCK_BUDGET_NS = 1e6;

/* Enough to fetch each line from memory twice, after a move to another core. */
static const double WARM_NS_PER_BYTE = 1;

static size_t plateau_in(const struct station *station, const struct arena *arena,
                         enum cache_level level)
{
    size_t size = curve_plateau(station->kind->caches, level);

    return size <= arena->size / CACHE_LEVELS ? size : 0;
}

void caches_measure_private(struct station *station, const struct arena *arena)
{
    struct subject subjects[CACHE_L3];
    struct chase chases[CACHE_L3];
    char keys[CACHE_L3][KEY_SIZE];
    char *base = arena->base;
    size_t count = 0;

    for (enum cache_level level = 0; level < CACHE_L3; level++) {
        size_t size = plateau_in(station, arena, level);

        text_format(keys[count], KEY_SIZE, "%s.%s.latency", station->device, cache_names[level]);
        if (size == 0 || !station_wants(station, keys[count]))
            continue;
        subjects[count] =
            (struct subject){.key = keys[count],
                             .readings.precision = level > 0 ? PRECISION_COARSE : PRECISION_FINE,
                             .kernel = chase_prepare(&chases[count], base, size,
                                                     station->kind->caches[CACHE_L1D].line_bytes),
                             .warm_ns = WARM_NS_PER_BYTE * (double)size};
        base += size;
        count++;
    }
    station_settle(station, subjects, count);
    for (size_t i = 0; i < count; i++) {
        struct estimate cycles;

        if (station_take_cost(station, &subjects[i], &cycles))
            probe_put(station->probe, cycles, "%s", keys[i]);
    }
}

static void measure_curve(struct station *station, const struct arena *arena, struct curve *curve)
{
    size_t top = arena_size_for_one_core(arena, station->kind);
    char key[KEY_SIZE];

    for (size_t size = curve_next_size(0); size <= top && curve->count < CURVE_POINTS_MAX;
         size = curve_next_size(size)) {
        text_format(key, sizeof key, "%s.curve.%zu.bandwidth", station->device, size);
        memory_put_bandwidth(station, STREAM_READ, arena->base, size, CARE_BRIEF, key);
        text_format(key, sizeof key, "%s.curve.%zu.latency_ns", station->device, size);
        curve->sizes[curve->count] = size;
        curve->costs[curve->count] = memory_put_latency(station, arena, size, CARE_BRIEF, key);
        curve->count += curve->costs[curve->count] > 0;
    }
}

/* A shared cache has its own clock, so its latency in our cycles is a live figure. */
static void put_shared_cycles(struct station *station, const struct figure *load_ns)
{
    struct estimate cycle_ns;

    if (load_ns &&
        station_time_shared(station, station->sampler.chain, 0, CLOCK_BUDGET_NS, NULL, &cycle_ns)) {
        struct estimate ns = {load_ns->value, load_ns->error, load_ns->noisy};

        probe_put(station->probe, estimate_scaled(ns, 1 / cycle_ns.value), "%s.l3.latency",
                  station->device);
    }
}

static void measure_shared(struct station *station, const struct arena *arena, size_t size)
{
    const struct cores *cores = &station->kind->cores;
    size_t each = size_min(size, arena->size / probe_team_size(station->probe, cores));
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.l3.latency_ns", station->device);
    if (memory_put_latency(station, arena, size, CARE_LONG, key) > 0)
        put_shared_cycles(station, table_figure(&station->probe->report, key));
    text_format(key, sizeof key, "%s.l3.read.bandwidth_all", station->device);
    memory_put_bandwidth_all(station, cores, STREAM_READ, arena->base, each, key);
}

static void measure_level(struct station *station, const struct arena *arena,
                          const struct curve *curve, enum cache_level level)
{
    const struct cache *caches = station->kind->caches;
    size_t size = plateau_in(station, arena, level);
    size_t usable = curve_usable(curve, caches, level);
    char prefix[KEY_SIZE];
    char key[KEY_SIZE];

    text_format(prefix, sizeof prefix, "%s.%s", station->device, cache_names[level]);
    if (size == 0) {
        probe_put_gap(station->probe, GAP_UNSUPPORTED,
                      caches[level].size_bytes ? "no working set tells it from the other levels"
                                               : "the system reports no such cache",
                      "%s", prefix);
        return;
    }
    if (usable > 0)
        probe_put(station->probe,
                  (struct estimate){.value = (double)usable,
                                    .error = (double)(curve_next_size(usable) - usable)},
                  "%s.usable", prefix);
    else
        probe_put_gap(station->probe, GAP_FAILED, "the latency curve shows no step for it",
                      "%s.usable", prefix);
    text_format(key, sizeof key, "%s.read.bandwidth", prefix);
    memory_put_bandwidth(station, STREAM_READ, arena->base, size, CARE_LONG, key);
    if (level == CACHE_L3)
        measure_shared(station, arena, size);
}

bool caches_measure(struct station *station, const struct arena *arena)
{
    struct curve curve = {0};

    measure_curve(station, arena, &curve);
    for (enum cache_level level = 0; level < CACHE_LEVELS; level++)
        measure_level(station, arena, &curve, level);
    return curve_reaches_memory(&curve, station->kind->caches);
}
