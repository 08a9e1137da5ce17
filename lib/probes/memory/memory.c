/* The memory group: caches for each kind of core, then main memory for each node. */
#include "lib/host/os.h"
#include "lib/probes/memory/parts.h"

/* Two private caches' plateaus, with room to spare. */
#define RETRY_ARENA_BYTES (32 * MIB)

/* For as many cores as will sweep it at once. It lands on the node of the calling thread. */
static bool open_arena(const struct station *station, size_t cores, struct arena *arena,
                       probed_error *error)
{
    const struct probe *probe = station->probe;
    size_t size =
        arena_size_for(arena_cache_bytes(station->kind, cores), probe->quota.memory_bytes);

    if (!arena_open(arena, probe->scope == SCOPE_NOISY ? size_min(size, RETRY_ARENA_BYTES) : size,
                    error))
        return false;
    if (stream_check(arena->base))
        return true;
    arena_close(arena);
    return FAIL(error, PROBED_ERROR_INTERNAL, "a bandwidth kernel moved the wrong bytes");
}

static bool measure_nodes(struct station *station, probed_error *error)
{
    const struct topology *topology = station->probe->topology;

    for (size_t node = 0; node < size_max(topology->node_count, 1); node++) {
        const struct cores *cores =
            topology->node_count ? &topology->nodes[node].cores : &topology->all;
        struct arena arena;

        os_place_thread(cores->cpus[0], 0);
        if (!open_arena(station, probe_team_size(station->probe, cores), &arena, error))
            return false;
        dram_measure(station, &arena, cores, node);
        if (node == 0)
            cold_measure(station, &arena);
        arena_close(&arena);
    }
    return true;
}

static bool measure_kind(struct station *station, probed_error *error)
{
    struct probe *probe = station->probe;
    struct arena arena;

    probe->progress(probe, "caches");
    if (!open_arena(station, 1, &arena, error))
        return false;
    caches_measure_private(station, &arena);
    bool reached_memory = probe->scope == SCOPE_FULL && caches_measure(station, &arena);
    arena_close(&arena);
    if (probe->scope != SCOPE_FULL || station->kind->cores.kind_rank > 0)
        return true;

    threads_measure(station);
    probe->progress(probe, "main memory");
    if (reached_memory)
        return measure_nodes(station, error);
    probe_put_gap(probe, GAP_UNSUPPORTED, "too little memory is allowed to outrun the caches",
                  "mem");
    return true;
}

bool probe_memory(struct probe *probe, probed_error *error)
{
    return station_visit_kinds(probe, measure_kind, error);
}
