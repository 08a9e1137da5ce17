/* The memory group: caches for each kind of core, then main memory for each node. */
#include "lib/host/os.h"
#include "lib/probes/memory/parts.h"

/* Two private caches' plateaus, with room to spare. */
#define RETRY_ARENA_BYTES (32 * MIB)

/* For as many cores as will sweep it at once. */
static size_t arena_size(const struct station *station, size_t cores)
{
    const struct probe *probe = station->probe;
    size_t size =
        arena_size_for(arena_cache_bytes(station->kind, cores), probe->quota.memory_bytes);

    return probe->scope == SCOPE_NOISY ? size_min(size, RETRY_ARENA_BYTES) : size;
}

/* In place of the last. It lands on the node of the calling thread. */
static bool open_arena(struct arena *arena, size_t size, probed_error *error)
{
    arena_close(arena);
    return arena_open(arena, size, error) &&
           (stream_check(arena->base) ||
            FAIL(error, PROBED_ERROR_INTERNAL, "a bandwidth kernel moved the wrong bytes"));
}

static bool measure_nodes(struct station *station, struct arena *arena, probed_error *error)
{
    const struct topology *topology = station->probe->topology;

    for (size_t node = 0; node < size_max(topology->node_count, 1); node++) {
        const struct cores *cores =
            topology->node_count ? &topology->nodes[node].cores : &topology->all;
        size_t size = arena_size(station, probe_team_size(station->probe, cores));

        os_place_thread(cores->cpus[0], 0);
        if ((topology->node_count > 1 || size != arena->size) && !open_arena(arena, size, error))
            return false;
        dram_measure(station, arena, cores, node);
        if (node == 0)
            cold_measure(station, arena);
    }
    return true;
}

static bool measure_in(struct station *station, struct arena *arena, probed_error *error)
{
    struct probe *probe = station->probe;

    caches_measure_private(station, arena);
    if (!scope_is_whole(probe->scope))
        return true;
    station_begin_live(station);

    bool reached_memory = caches_measure(station, arena);
    if (station->kind->cores.kind_rank > 0)
        return true;
    threads_measure(station);
    probe->progress(probe, "main memory");
    if (reached_memory)
        return measure_nodes(station, arena, error);
    probe_put_gap(probe, GAP_UNSUPPORTED, "too little memory is allowed to outrun the caches",
                  "mem");
    return true;
}

static bool measure_kind(struct station *station, probed_error *error)
{
    struct arena arena = {0};

    station->probe->progress(station->probe, "caches");
    bool ok =
        open_arena(&arena, arena_size(station, 1), error) && measure_in(station, &arena, error);
    arena_close(&arena);
    return ok;
}

bool probe_memory(struct probe *probe, probed_error *error)
{
    return station_visit_kinds(probe, measure_kind, error);
}
